//! A record under test, and inputs for it.

use jiff::{SignedDuration, Timestamp};

pub use crate::{model::*, policy::*, rules::*};

pub const NOTHING: [&str; 0] = [];

pub fn t(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + seconds).unwrap()
}

pub fn web() -> Target {
    "projects/acme/locations/europe-west1/clusters/web".parse().unwrap()
}

pub fn mig(name: &str) -> Target {
    Target::new(Kind::Mig, "acme", "europe-west1-b", name).unwrap()
}

pub struct Case {
    pub record: Record,
    pub policy: TargetPolicy,
    pub watch: Watch,
    pub now: Timestamp,
    pub rows: Vec<TrailRow>,
    pub notices: Vec<Notice>,
}

impl Case {
    pub fn new(target: Target) -> Self {
        Self {
            record: Record::new(target, t(0)),
            policy: TargetPolicy::default(),
            watch: Watch::Verified { since: t(0), hindsight: None },
            now: t(0),
            rows: Vec::new(),
            notices: Vec::new(),
        }
    }

    pub fn events_only() -> Self {
        Self { watch: Watch::EventsOnly, ..Self::new(web()) }
    }

    /// A cluster that was there before us, and was silently found ready at 0.
    pub fn ready_cluster() -> Self {
        Self::new(web()).adopting(cluster())
    }

    pub fn ready_group() -> Self {
        Self::new(mig("api")).adopting(group())
    }

    pub fn adopting(mut self, resource: impl Into<Resource>) -> Self {
        assert_eq!((self.read(0, resource, []).said(), self.record.phase()), (vec![], Phase::Ready));
        self
    }

    pub fn input(&mut self, at: i64, input: Input) -> &mut Self {
        self.now = t(at);
        let mut trail = Trail::new(self.rows.iter().filter(|row| input.row_ids().contains(&row.operation.id)).cloned());
        let cx = Context { policy: &self.policy, receivers: &[], watch: self.watch, now: self.now };
        self.notices.extend(step(&mut self.record, input, &mut trail, &cx).notices);
        for row in trail.into_changed() {
            self.rows.retain(|stored| stored.operation.id != row.operation.id);
            self.rows.push(row);
        }
        self.record.revision += 1;
        assert_eq!(self.record.assessment(&self.policy), self.record.assessment(&self.policy));
        assert_eq!(self.record.phase() == Phase::Stuck, !self.record.problems().is_empty());
        self
    }

    pub fn event(&mut self, at: i64, op: Op) -> &mut Self {
        let row = self.row_of(op, Source::Log);
        self.input(at, Input::Operation(Box::new(row)))
    }

    /// An operation's two entries, each arriving at once.
    pub fn run(&mut self, op: Op) -> &mut Self {
        let second = |time: Option<Timestamp>| time.unwrap().duration_since(t(0)).as_secs();
        self.event(second(op.0.started), op.clone().first()).event(second(op.0.ended), op.last())
    }

    pub fn begin(&self, at: i64) -> ReadStart {
        ReadStart { fence: self.record.facts.fence, at: t(at) }
    }

    pub fn read(&mut self, at: i64, resource: impl Into<Resource>, ops: impl IntoIterator<Item = Op>) -> &mut Self {
        self.finish(at, self.begin(at), resource, ops)
    }

    /// Open operations that are not among `ops` answer 404.
    pub fn finish(
        &mut self,
        at: i64,
        start: ReadStart,
        resource: impl Into<Resource>,
        ops: impl IntoIterator<Item = Op>,
    ) -> &mut Self {
        let observe = |op: Op| ObservedOperation { progress: op.1.clone(), row: self.row_of(op, Source::Api) };
        let operations: Vec<_> = ops.into_iter().map(observe).collect();
        let mut vanished =
            if start.fence == self.record.facts.fence { self.record.open_operations() } else { Vec::new() };
        vanished.retain(|id| operations.iter().all(|observed| observed.row.operation.id != *id));
        let mut observation = Observation { resource: resource.into(), operations, vanished };
        self.record.trim(&mut observation);
        self.input(at, Input::Read(Box::new(Read { start, result: Ok(observation) })))
    }

    pub fn fail_read(&mut self, at: i64, denied: bool, message: &str) -> &mut Self {
        let result = Err(ReadFailure { denied, message: message.to_owned() });
        self.input(at, Input::Read(Box::new(Read { start: self.begin(at), result })))
    }

    pub fn tick(&mut self, at: i64) -> &mut Self {
        self.input(at, Input::Timer { generation: self.record.timer().map_or(0, |timer| timer.generation) })
    }

    fn row_of(&self, op: Op, source: Source) -> TrailRow {
        TrailRow::new(Operation { target: self.record.target().clone(), ..op.0 }, source)
    }

    /// The notices since this was last asked, in brief.
    pub fn said(&mut self) -> Vec<String> {
        let brief = |Notice { event, state, .. }: Notice| {
            let detail = match (event, state.trigger) {
                (Event::Stuck, _) => {
                    format!(" {} {}", state.problems[0].reason.as_str(), state.problems[0].cause.as_str())
                }
                (_, Some(trigger)) => format!(" {}", trigger.as_str()),
                _ => String::new(),
            };
            format!("{}{detail}", event.as_str().trim_start_matches("cluster-"))
        };
        self.notices.drain(..).map(brief).collect()
    }

    pub fn status(&self) -> Status {
        self.record.status(&self.policy, self.now)
    }

    /// The phase, and the second of the next check.
    pub fn stands(&self) -> (&'static str, Option<i64>) {
        (self.record.phase().as_str(), self.record.next_check.map(|at| at.duration_since(t(0)).as_secs()))
    }

    pub fn summary(&self) -> String {
        self.status().state.summary
    }

    pub fn warnings(&self) -> Vec<&'static str> {
        self.status().state.warnings.iter().map(|warning| warning.reason.as_str()).collect()
    }

    pub fn listed(&self) -> Vec<String> {
        self.status().state.operations.into_iter().map(|operation| operation.id).collect()
    }

    pub fn row(&self, id: &str) -> &Operation {
        &self.rows.iter().find(|row| row.operation.id == id).unwrap().operation
    }

    pub fn with_deadline(mut self, seconds: i64) -> Self {
        self.policy.deadline.operation = SignedDuration::from_secs(seconds);
        self
    }
}

/// An operation as the API shows it. [`Op::first`] and [`Op::last`] cut it down to what each entry has.
#[derive(Clone)]
pub struct Op(pub Operation, pub Progress);

pub fn op(id: &str, kind: &str, started: i64) -> Op {
    let operation = Operation {
        id: id.to_owned(),
        target: web(),
        kind: Some(kind.to_owned()),
        subject: None,
        actor: Some("ci@acme".to_owned()),
        started: Some(t(started)),
        ended: None,
        outcome: Outcome::Running,
        error: None,
    };
    Op(operation, Progress::default())
}

pub fn update(id: &str, started: i64) -> Op {
    op(id, "UPDATE_CLUSTER", started)
}

pub fn create(id: &str, started: i64) -> Op {
    op(id, "CREATE_CLUSTER", started)
}

pub fn delete(id: &str, started: i64) -> Op {
    op(id, "DELETE_CLUSTER", started)
}

impl Op {
    pub fn on(self, pool: &str) -> Self {
        Self(Operation { subject: Some(pool_subject(pool)), ..self.0 }, self.1)
    }

    pub fn done(self, at: i64) -> Self {
        Self(Operation { ended: Some(t(at)), outcome: Outcome::Succeeded, ..self.0 }, self.1)
    }

    pub fn failed(self, at: i64, message: &str) -> Self {
        let error = Some(OperationError::new(13, message));
        Self(Operation { ended: Some(t(at)), outcome: Outcome::Failed, error, ..self.0 }, self.1)
    }

    pub fn at_node(self, nodes_done: u32) -> Self {
        Self(self.0, Progress { nodes_done, nodes_total: 3, ..self.1 })
    }

    pub fn first(self) -> Self {
        Self(Operation { ended: None, outcome: Outcome::Running, error: None, ..self.0 }, self.1)
    }

    pub fn last(self) -> Self {
        Self(Operation { started: None, actor: None, ..self.0 }, self.1)
    }
}

pub fn cluster() -> Cluster {
    Cluster {
        uid: Some("old".to_owned()),
        created: Some(t(-9_000)),
        status: "RUNNING".to_owned(),
        version: Some("1.33.4-gke.1".to_owned()),
        pools: vec![pool("main", "RUNNING")],
        ..Cluster::default()
    }
}

pub fn cluster_in(status: &str) -> Cluster {
    Cluster { status: status.to_owned(), ..cluster() }
}

pub fn cluster_of(pools: impl IntoIterator<Item = Pool>) -> Cluster {
    Cluster { pools: pools.into_iter().collect(), ..cluster() }
}

pub fn born(uid: &str, at: i64) -> Cluster {
    Cluster { uid: Some(uid.to_owned()), created: Some(t(at)), ..cluster() }
}

pub fn pool(name: &str, status: &str) -> Pool {
    Pool { status: status.to_owned(), ..pool_with(name, group()) }
}

pub fn pool_with(name: &str, group: Group) -> Pool {
    let base_name = format!("gke-web-{name}-0a1b2c3d");
    Pool {
        name: name.to_owned(),
        status: "RUNNING".to_owned(),
        version: cluster_version(),
        groups: vec![PoolGroup { name: mig(&format!("{base_name}-grp")), state: Some(Group { base_name, ..group }) }],
        ..Pool::default()
    }
}

fn cluster_version() -> Option<String> {
    Some("1.33.4-gke.1".to_owned())
}

pub fn group() -> Group {
    Group {
        uid: Some("1".to_owned()),
        created: Some(t(-9_000)),
        base_name: "vm-###".to_owned(),
        templates: vec!["v1".to_owned()],
        stable: true,
        version_reached: true,
        configs_effective: true,
        target_size: 3,
        idle: 3,
        ..Group::default()
    }
}

/// A group of three that is still creating `missing` of them.
pub fn short_of(missing: u32) -> Group {
    Group { stable: false, idle: 3 - missing, creating: missing, acting: missing, ..group() }
}

pub fn erring_at(times: &[i64]) -> Group {
    let error = |at: &i64| CreationError { time: t(*at), message: "QUOTA_EXCEEDED: CPUS".to_owned() };
    Group { errors: times.iter().map(error).collect(), ..short_of(1) }
}

pub fn checked(healths: [Health; 3]) -> Group {
    let instance = |health| Instance { name: "vm-1".to_owned(), settled: true, health, creation_error: None };
    Group { has_health_check: true, instances: healths.map(instance).into(), ..group() }
}

impl From<Cluster> for Resource {
    fn from(cluster: Cluster) -> Self {
        Self::Cluster(cluster)
    }
}

impl From<Group> for Resource {
    fn from(group: Group) -> Self {
        Self::Group(group)
    }
}
