//! The agent's end of two NFQUEUE queues: one whose packets it holds for a while, and one whose packets it drops.
//!
//! The packets stay in the kernel, which sends the agent only their ids. One verdict covers every packet up to an id.

use std::{
    collections::VecDeque,
    io,
    time::{Duration, Instant},
};

use super::netlink::{Attribute, Reply, Request, Socket};

/// The kernel lets any further packets pass.
const MAX_QUEUED_PACKETS: u32 = 1 << 16;
/// The most notices that are read before the packets that are due get their turn.
const MAX_READ_AT_ONCE: usize = 256;

#[derive(Clone, Copy)]
pub struct QueueNumbers {
    pub hold: u16,
    pub discard: u16,
}

pub struct Queues {
    socket: Socket,
    pub numbers: QueueNumbers,
    delay: Duration,
    /// Each packet's id, and when it arrived.
    held: VecDeque<(u32, Instant)>,
    pub discarded: u64,
    /// The packets that have entered the hold queue.
    pub received: u64,
    /// Those that were held for the whole delay, and for how long in all.
    pub delayed: u64,
    pub total_delay: Duration,
}

impl Queues {
    pub fn bind(delay: Duration) -> io::Result<Self> {
        // Several agents may share a pod, and other programs use low numbers.
        let first = fastrand::u16(1_000..u16::MAX);
        let numbers = QueueNumbers { hold: first, discard: first + 1 };
        let mut socket = Socket::open()?;
        socket.call(&[configuration(numbers.hold), configuration(numbers.discard)])?;
        let (held, total_delay) = (VecDeque::new(), Duration::ZERO);
        Ok(Self { socket, numbers, delay, held, discarded: 0, received: 0, delayed: 0, total_delay })
    }

    /// Waits up to `timeout` for something to do, and does it.
    pub fn serve(&mut self, timeout: Duration) -> io::Result<()> {
        let next_due = self.held.front().map(|(_, arrived)| self.delay.saturating_sub(arrived.elapsed()));
        self.socket.wait(next_due.map_or(timeout, |due| due.min(timeout)))?;
        self.read()?;

        let now = Instant::now();
        let mut last_due = None;
        while let Some((id, arrived)) = self.held.pop_front_if(|(_, arrived)| now - *arrived >= self.delay) {
            self.delayed += 1;
            self.total_delay += now - arrived;
            last_due = Some(id);
        }
        self.decide(self.numbers.hold, last_due, libc::NF_ACCEPT)
    }

    /// Takes in every packet that is waiting, even if more keep coming.
    pub fn catch_up(&mut self) -> io::Result<()> {
        for _ in 0..MAX_QUEUED_PACKETS as usize / MAX_READ_AT_ONCE {
            if self.read()? < MAX_READ_AT_ONCE {
                break;
            }
        }
        Ok(())
    }

    /// The kernel would drop the packets that are still held when the agent ends.
    pub fn release_all(&mut self) -> io::Result<()> {
        self.catch_up()?;
        let last = self.held.drain(..).next_back().map(|(id, _)| id);
        self.decide(self.numbers.hold, last, libc::NF_ACCEPT)
    }

    /// Returns how many notices it has read.
    fn read(&mut self) -> io::Result<usize> {
        let (mut count, mut last_to_discard) = (0, None);
        while count < MAX_READ_AT_ONCE
            && let Some(notice) = self.next_notice()?
        {
            count += 1;
            let id = u32::from_be_bytes(notice.field(&[libc::NFQA_PACKET_HDR as u16])?);
            if notice.resource == self.numbers.hold {
                self.received += 1;
                self.held.push_back((id, Instant::now()));
            } else {
                self.discarded += 1;
                last_to_discard = Some(id);
            }
        }
        self.decide(self.numbers.discard, last_to_discard, libc::NF_DROP)?;
        Ok(count)
    }

    fn next_notice(&mut self) -> io::Result<Option<Reply>> {
        loop {
            match self.socket.receive() {
                // A verdict found no packet. The kernel empties every queue when any program removes a base chain.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                result => return result,
            }
        }
    }

    fn decide(&self, queue: u16, up_to: Option<u32>, verdict: i32) -> io::Result<()> {
        let Some(id) = up_to else { return Ok(()) };
        let header =
            Attribute::Bytes(libc::NFQA_VERDICT_HDR as u16, [verdict as u32, id].map(u32::to_be_bytes).concat());
        self.socket.send(&[request(libc::NFQNL_MSG_VERDICT_BATCH, queue, vec![header])])
    }
}

fn configuration(queue: u16) -> Request {
    // Without the GSO flag, the kernel would split each large packet before it queues it.
    let flags = (libc::NFQA_CFG_F_FAIL_OPEN | libc::NFQA_CFG_F_GSO) as u32;
    let attributes = vec![
        Attribute::Bytes(libc::NFQA_CFG_CMD as u16, vec![libc::NFQNL_CFG_CMD_BIND as u8, 0, 0, 0]),
        Attribute::Bytes(libc::NFQA_CFG_PARAMS as u16, vec![0, 0, 0, 0, libc::NFQNL_COPY_META as u8]),
        Attribute::number(libc::NFQA_CFG_QUEUE_MAXLEN as u16, MAX_QUEUED_PACKETS),
        Attribute::number(libc::NFQA_CFG_FLAGS as u16, flags),
        Attribute::number(libc::NFQA_CFG_MASK as u16, flags),
    ];
    request(libc::NFQNL_MSG_CONFIG, queue, attributes)
}

fn request(operation: i32, queue: u16, attributes: Vec<Attribute>) -> Request {
    Request { subsystem: libc::NFNL_SUBSYS_QUEUE, operation, flags: 0, family: 0, resource: queue, attributes }
}
