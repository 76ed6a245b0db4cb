//! Forwards the frames of one connection in both directions, in order.

use std::{future, io, pin::pin, sync::Arc, sync::Mutex};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use tokio::{
    io::AsyncWriteExt,
    net::{
        TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::{Notify, mpsc},
    time::{self, Instant},
};
use tokio_util::codec::LengthDelimitedCodec;

use super::{
    faults::{Delays, Endpoint, Link, Listener, State},
    request,
};

/// With more frames than this waiting in one direction, the proxy stops reading.
const MAX_WAITING_FRAMES: usize = 256;

pub struct Shared {
    pub state: Mutex<State>,
    /// A cut has healed, or held requests were let go.
    pub changed: Notify,
}

impl Shared {
    async fn wait_while(&self, is_blocked: impl Fn(&State) -> bool) {
        loop {
            let changed = self.changed.notified();
            if !is_blocked(&self.state.lock().unwrap()) {
                return;
            }
            changed.await;
        }
    }
}

struct Frame {
    bytes: Bytes,
    arrived: Instant,
    delays: Delays,
}

/// Either side learns of an error as a closed connection.
pub async fn serve(shared: Arc<Shared>, mut caller: TcpStream, endpoint: Endpoint) -> io::Result<()> {
    let Some(address) = shared.state.lock().unwrap().routes[&endpoint] else { return Ok(()) };
    let mut node = TcpStream::connect(address).await?;
    caller.set_nodelay(true)?;
    node.set_nodelay(true)?;
    let ((requests, to_caller), (responses, to_node)) = (caller.split(), node.split());

    let mut requests = pin!(frames(requests));
    let Some(first) = requests.try_next().await? else { return Ok(()) };
    let sender = if endpoint.listener == Listener::Client { None } else { request::sender(&first) };
    let requests = stream::iter([Ok(first)]).chain(requests);
    let forward_requests = async {
        forward(&shared, Link { from: sender, to: Some(endpoint.node) }, requests, to_node).await?;
        // The node may still respond.
        future::pending().await
    };
    let forward_responses =
        forward(&shared, Link { from: Some(endpoint.node), to: sender }, frames(responses), to_caller);
    tokio::select! {
        ended = forward_requests => ended,
        ended = forward_responses => ended,
    }
}

/// Each frame keeps its length prefix.
fn frames(socket: ReadHalf) -> impl Stream<Item = io::Result<Bytes>> {
    let mut codec = LengthDelimitedCodec::builder();
    codec.length_adjustment(size_of::<i32>() as isize).num_skip(0).max_frame_length(i32::MAX as usize);
    codec.new_read(socket).map_ok(Bytes::from)
}

/// Reads while earlier frames wait, so that the delays of frames in a row do not add up.
async fn forward(
    shared: &Shared,
    link: Link,
    frames: impl Stream<Item = io::Result<Bytes>>,
    mut socket: WriteHalf<'_>,
) -> io::Result<()> {
    let (queue, mut waiting) = mpsc::channel(MAX_WAITING_FRAMES);
    let read = async move {
        let mut frames = pin!(frames);
        // What arrived before a reset is still delivered.
        while let Some(Ok(bytes)) = frames.next().await {
            let delays = {
                let mut state = shared.state.lock().unwrap();
                if state.is_disconnected(link) {
                    return Err(io::ErrorKind::ConnectionReset.into());
                }
                state.count(link)
            };
            _ = queue.send(Frame { bytes, arrived: Instant::now(), delays }).await;
        }
        Ok(())
    };
    let write = async {
        while let Some(frame) = waiting.recv().await {
            delay(shared, &frame).await;
            if link.from.is_none() {
                hold(shared, &frame.bytes).await;
            }
            shared.wait_while(|state| state.is_cut(link)).await;
            socket.write_all(&frame.bytes).await?;
        }
        // The end of a connection does not cross a cut either.
        shared.wait_while(|state| state.is_cut(link)).await;
        socket.shutdown().await
    };
    tokio::try_join!(read, write).map(drop)
}

async fn delay(shared: &Shared, frame: &Frame) {
    if frame.delays.is_empty() {
        return;
    }
    let due = frame.delays.iter().fold(frame.arrived, |due, (_, delay)| due + *delay).max(Instant::now());
    time::sleep_until(due).await;
    shared.state.lock().unwrap().count_delayed(&frame.delays, due.elapsed());
}

async fn hold(shared: &Shared, request: &Bytes) {
    let generation = {
        let hold = &mut shared.state.lock().unwrap().hold;
        if hold.kind.is_none() || hold.kind != request::kind(request) {
            return;
        }
        hold.has_request = true;
        hold.generation
    };
    shared.wait_while(|state| state.hold.generation == generation).await;
}
