//! What each reason means to the code. One exhaustive match decides it, so a new reason must be classified to compile.

use super::{Reason, Verdict};

enum Kind {
    Passed,
    /// Failed: Kafka mishandled records.
    Integrity {
        severity: u8,
    },
    /// Failed: Kafka was degraded, unavailable or too slow.
    Service {
        severity: u8,
    },
    /// Inconclusive: the run could not connect to the cluster.
    Connection {
        depth: u8,
    },
    /// Inconclusive for any other cause.
    Inconclusive,
    /// The run has no verdict yet.
    Progress {
        order: u8,
    },
}

impl Reason {
    /// The verdict of a run that ends for this reason.
    pub fn verdict(self) -> Verdict {
        match self.kind() {
            Kind::Passed => Verdict::Passed,
            Kind::Integrity { .. } | Kind::Service { .. } => Verdict::Failed,
            Kind::Connection { .. } | Kind::Inconclusive | Kind::Progress { .. } => Verdict::Inconclusive,
        }
    }

    /// Whether this says that Kafka mishandled records, which stays true even if the run could not finish.
    pub fn is_integrity(self) -> bool {
        matches!(self.kind(), Kind::Integrity { .. })
    }

    /// Whether this says only that Kafka was too slow.
    pub fn is_speed(self) -> bool {
        matches!(
            self,
            Self::StallTooLong
                | Self::ThroughputTooLow
                | Self::AckLatencyTooHigh
                | Self::EndToEndLatencyTooHigh
                | Self::LagTooHigh
                | Self::RecoveryTooSlow
                | Self::Regression
        )
    }

    /// As with incident levels, 1 is the most severe, so sorting by this puts the most severe first. Each reason for
    /// Failed has a level of its own, and all other reasons share the last.
    pub fn severity(self) -> u8 {
        match self.kind() {
            Kind::Integrity { severity } | Kind::Service { severity } => severity,
            Kind::Passed | Kind::Connection { .. } | Kind::Inconclusive | Kind::Progress { .. } => u8::MAX,
        }
    }

    /// For a failure to connect: how far the attempt got. A higher number is further.
    pub fn connection_depth(self) -> Option<u8> {
        match self.kind() {
            Kind::Connection { depth } => Some(depth),
            _ => None,
        }
    }

    /// For a run with no verdict yet: how far the run has come. A higher number is later.
    pub fn progress_order(self) -> Option<u8> {
        match self.kind() {
            Kind::Progress { order } => Some(order),
            _ => None,
        }
    }

    fn kind(self) -> Kind {
        match self {
            Self::Verified => Kind::Passed,

            Self::DataLoss => Kind::Integrity { severity: 1 },
            Self::Corruption => Kind::Integrity { severity: 2 },
            Self::TornTransaction => Kind::Integrity { severity: 3 },
            Self::AbortedRead => Kind::Integrity { severity: 4 },
            Self::UncommittedRead => Kind::Integrity { severity: 5 },
            Self::ModelMismatch => Kind::Integrity { severity: 6 },
            Self::VanishedRecords => Kind::Integrity { severity: 7 },
            Self::PhantomRecords => Kind::Integrity { severity: 8 },
            Self::WrongPartition => Kind::Integrity { severity: 9 },
            Self::Duplicates => Kind::Integrity { severity: 10 },
            Self::Reordering => Kind::Integrity { severity: 11 },
            Self::InconsistentOffsets => Kind::Integrity { severity: 12 },
            Self::SkippedRecords => Kind::Integrity { severity: 13 },
            Self::ReadWentBack => Kind::Integrity { severity: 14 },
            Self::ReplicaDiverged => Kind::Integrity { severity: 15 },
            Self::NotFenced => Kind::Integrity { severity: 16 },
            Self::HangingTransaction => Kind::Integrity { severity: 17 },
            Self::CommittedOffsetWrong => Kind::Integrity { severity: 18 },

            Self::ClusterDegraded => Kind::Service { severity: 19 },
            Self::Unavailable => Kind::Service { severity: 20 },
            Self::StallTooLong => Kind::Service { severity: 21 },
            Self::ThroughputTooLow => Kind::Service { severity: 22 },
            Self::AckLatencyTooHigh => Kind::Service { severity: 23 },
            Self::EndToEndLatencyTooHigh => Kind::Service { severity: 24 },
            Self::RpoTooHigh => Kind::Service { severity: 25 },
            Self::LagTooHigh => Kind::Service { severity: 26 },
            Self::RecoveryTooSlow => Kind::Service { severity: 27 },
            Self::Regression => Kind::Service { severity: 28 },

            Self::CredentialsUnusable => Kind::Connection { depth: 0 },
            Self::KafkaNotReady => Kind::Connection { depth: 1 },
            Self::NameNotResolved => Kind::Connection { depth: 2 },
            Self::Unreachable => Kind::Connection { depth: 3 },
            Self::ConnectionsDropped => Kind::Connection { depth: 4 },
            Self::ProtocolMismatch => Kind::Connection { depth: 5 },
            Self::CertificateUntrusted => Kind::Connection { depth: 6 },
            Self::HostnameMismatch => Kind::Connection { depth: 7 },
            Self::ClientCertificateRefused => Kind::Connection { depth: 8 },
            Self::AuthenticationFailed => Kind::Connection { depth: 9 },
            Self::AdvertisedListenerUnreachable => Kind::Connection { depth: 10 },

            Self::InvalidSpec
            | Self::SandboxFailed
            | Self::TooFewBrokers
            | Self::AccessDenied
            | Self::TopicUnavailable
            | Self::TopicMismatch
            | Self::TopicInUse
            | Self::TopicChanged
            | Self::GroupInUse
            | Self::GroupsUnavailable
            | Self::RecordsRejected
            | Self::NothingAcknowledged
            | Self::NotMeasured
            | Self::ClientResent
            | Self::LiveReadIncomplete
            | Self::AuditIncomplete
            | Self::MirrorIncomplete
            | Self::OpenTransaction
            | Self::TransactionsUnavailable
            | Self::FaultNotFired
            | Self::DisruptionRefused
            | Self::DisruptionIneffective
            | Self::NotRecovered
            | Self::CommandFailed
            | Self::DryRun
            | Self::SweepUnsound
            | Self::RecordsExpired
            | Self::TooManyAnomalies
            | Self::GeneratorLimited
            | Self::SearchUnfinished
            | Self::WorkersOutOfStep
            | Self::DeadlineExceeded
            | Self::Cancelled
            | Self::Interrupted
            | Self::NoPod
            | Self::Unschedulable
            | Self::ImageUnavailable
            | Self::ContainerNotStarted
            | Self::RunnerSilent
            | Self::OutOfMemory
            | Self::RunnerFailed
            | Self::JobDeleted
            | Self::PodDeleted => Kind::Inconclusive,

            Self::Starting => Kind::Progress { order: 0 },
            Self::Scheduled => Kind::Progress { order: 1 },
            Self::Suspended => Kind::Progress { order: 2 },
            Self::Queued => Kind::Progress { order: 3 },
            Self::WaitingForKafka => Kind::Progress { order: 4 },
            Self::Preparing => Kind::Progress { order: 5 },
            Self::Producing => Kind::Progress { order: 6 },
            Self::Auditing => Kind::Progress { order: 7 },
            Self::CleaningUp => Kind::Progress { order: 8 },
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    // Users gate releases on these verdicts. The lists are written out so that no change to `kind` goes unnoticed.
    const INTEGRITY_FAILURES: &str = "
        DataLoss Corruption TornTransaction AbortedRead UncommittedRead ModelMismatch VanishedRecords PhantomRecords
        WrongPartition Duplicates Reordering InconsistentOffsets SkippedRecords ReadWentBack ReplicaDiverged NotFenced
        HangingTransaction CommittedOffsetWrong";
    const OTHER_FAILURES: &str = "
        ClusterDegraded Unavailable StallTooLong ThroughputTooLow AckLatencyTooHigh EndToEndLatencyTooHigh RpoTooHigh
        LagTooHigh RecoveryTooSlow Regression";
    const CONNECTION_FAILURES: &str = "
        CredentialsUnusable KafkaNotReady NameNotResolved Unreachable ConnectionsDropped ProtocolMismatch
        CertificateUntrusted HostnameMismatch ClientCertificateRefused AuthenticationFailed
        AdvertisedListenerUnreachable";
    const OTHER_INCONCLUSIVE: &str = "
        InvalidSpec SandboxFailed TooFewBrokers AccessDenied TopicUnavailable TopicMismatch TopicInUse TopicChanged
        GroupInUse GroupsUnavailable RecordsRejected NothingAcknowledged NotMeasured ClientResent LiveReadIncomplete
        AuditIncomplete MirrorIncomplete OpenTransaction TransactionsUnavailable FaultNotFired DisruptionRefused
        DisruptionIneffective NotRecovered CommandFailed DryRun SweepUnsound RecordsExpired TooManyAnomalies
        GeneratorLimited SearchUnfinished WorkersOutOfStep DeadlineExceeded Cancelled Interrupted NoPod Unschedulable
        ImageUnavailable ContainerNotStarted RunnerSilent OutOfMemory RunnerFailed JobDeleted PodDeleted";
    const PROGRESS: &str = "
        Starting Scheduled Suspended Queued WaitingForKafka Preparing Producing Auditing CleaningUp";

    fn reasons(names: &str) -> Vec<Reason> {
        names.split_whitespace().map(|name| from_value(json!(name)).unwrap()).collect()
    }

    fn every_reason() -> Vec<Reason> {
        let schema = schemars::schema_for!(Reason).to_value();
        schema["oneOf"].as_array().unwrap().iter().map(|choice| from_value(choice["const"].clone()).unwrap()).collect()
    }

    #[test]
    fn every_reason_has_the_verdict_that_the_table_gives_it() {
        let table = [
            ("Verified", Verdict::Passed),
            (INTEGRITY_FAILURES, Verdict::Failed),
            (OTHER_FAILURES, Verdict::Failed),
            (CONNECTION_FAILURES, Verdict::Inconclusive),
            (OTHER_INCONCLUSIVE, Verdict::Inconclusive),
            (PROGRESS, Verdict::Inconclusive),
        ];
        for reason in every_reason() {
            let is_in = |names: &str| reasons(names).contains(&reason);
            let listed: Vec<_> = table.iter().filter(|(names, _)| is_in(names)).map(|(_, verdict)| *verdict).collect();
            assert_eq!(listed, [reason.verdict()], "{reason}");
            assert_eq!(reason.is_integrity(), is_in(INTEGRITY_FAILURES), "{reason}");
            assert_eq!(reason.connection_depth().is_some(), is_in(CONNECTION_FAILURES), "{reason}");
            assert_eq!(reason.progress_order().is_some(), is_in(PROGRESS), "{reason}");
        }
    }

    #[test]
    fn severity_depth_and_progress_rise_in_the_order_of_the_lists() {
        let most_severe_first = reasons(&format!("{INTEGRITY_FAILURES} {OTHER_FAILURES} ClientResent"));
        assert!(most_severe_first.is_sorted_by(|a, b| a.severity() < b.severity()));
        assert!(reasons(CONNECTION_FAILURES).is_sorted_by(|a, b| a.connection_depth() < b.connection_depth()));
        assert!(reasons(PROGRESS).is_sorted_by(|a, b| a.progress_order() < b.progress_order()));
    }
}
