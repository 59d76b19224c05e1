//! Where a story plays: the simulated cloud, the service with its real routes, observer, timers and store, and a subscriber.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering},
};

use allclear::internal::{
    engine::{
        Clock, Config, Engine, Observer, PortError, Ports, Publisher, Resumed, Store, TrailFilter, WaitAnswer,
        all_pages,
    },
    exit_code,
    google::{Credentials, Endpoints, GoogleObserver},
    http::{Access, router},
    local::{LocalTimers, MemoryStore, NoSubscribers, SqliteStore},
    model::{Notice, Status, Target, TrailRow, Verdict, WaitOptions},
    policy::Policy,
    rules::WaitMemory,
};
use async_trait::async_trait;
use axum::{body::Body, http::Request};
use futures::FutureExt;
use jiff::SignedDuration;
use tempfile::TempDir;
use tokio::{sync::broadcast, task::JoinHandle};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::{
    outside::{Delayed, Outside},
    transcript::{Transcript, codes, flags},
};
use crate::support::{
    api::Api,
    cloud::{Cloud, Entry, Envelope, PROJECT},
    firestore::Database,
    routed::{RoutedObserver, RoutedStore},
    stores::Kind,
    time::{ORIGIN, days, mins, secs, sleep},
    traffic::Inbox,
};

const RETENTION: SignedDuration = days(400);
const LOG_DELAY: SignedDuration = secs(2);

type Choice = fn(&Entry) -> bool;

pub struct Stage {
    pub cloud: Cloud,
    pub topic: Arc<Topic>,
    clock: Clock,
    transcript: Arc<Transcript>,
    store: Arc<dyn Store>,
    reads: Delayed,
    /// How far ahead of Google's the clock of each new process is.
    clock_error: Mutex<SignedDuration>,
    service: Arc<Service>,
    api: Api,
    _folder: TempDir,
}

/// The running service, and the entries on their way to it.
#[derive(Default)]
struct Service {
    running: Mutex<Option<(Engine, CancellationToken)>>,
    holds: Mutex<Option<Choice>>,
    held: Mutex<Vec<Entry>>,
}

pub struct Topic {
    pub is_down: AtomicBool,
    inbox: Mutex<Inbox>,
    transcript: Arc<Transcript>,
}

/// The same wait, with a server and without.
#[must_use = "a wait has an exit code to check"]
pub struct Waits([JoinHandle<u8>; 2]);

impl Stage {
    pub fn new(kind: Kind) -> Self {
        let (runtime, virtual_time) = (tokio::runtime::Handle::current(), Clock::starting_at(ORIGIN));
        let clock = Clock::from_fn(move || {
            let _from_any_thread = runtime.enter();
            virtual_time.now()
        });
        let (cloud, outside, folder) = (Cloud::new(clock.clone()), Outside::start(), TempDir::new().unwrap());
        let (api, store) = outside.run(async {
            let api = Api::serve(&cloud).await;
            let store: Arc<dyn Store> = match kind {
                Kind::Memory => Arc::new(MemoryStore::new(clock.clone(), RETENTION)),
                Kind::Sqlite => {
                    Arc::new(SqliteStore::open(&folder.path().join("db"), clock.clone(), RETENTION).unwrap())
                }
                Kind::Firestore => Arc::new(Database::fresh().store(clock.clone(), RETENTION)),
            };
            (api, store)
        });
        let (transcript, service) = (Arc::new(Transcript::of(cloud.clone())), Arc::<Service>::default());
        tokio::spawn(service.clone().forward_log(cloud.clone()));
        Self {
            topic: Arc::new(Topic { is_down: false.into(), inbox: Mutex::default(), transcript: transcript.clone() }),
            store: Arc::new(RoutedStore { store, route: outside.clone(), commits: broadcast::Sender::new(256) }),
            reads: Delayed { outside, delay: Arc::default() },
            clock_error: Mutex::default(),
            api,
            _folder: folder,
            cloud,
            clock,
            transcript,
            service,
        }
    }

    /// Starts the service, in place of any that runs, and gives it a minute to find its feet.
    pub async fn serve(&self, policy: &str) {
        self.say(format!(
            "allclear starts{}{}",
            if policy.is_empty() { "" } else { " with " },
            policy.replace('\n', "; ")
        ));
        self.start(Policy::parse(policy, None).unwrap(), true).await;
    }

    pub async fn serve_without_project(&self) {
        self.say("allclear starts without --project");
        self.start(Policy::default(), false).await;
    }

    async fn start(&self, policy: Policy, reads_google: bool) {
        let (mut ports, timers) = self.ports(self.store.clone(), self.topic.clone());
        ports.observer.take_if(|_| !reads_google);
        let engine = Engine::new(ports, config(policy));
        engine.projects().begin_watching().await.unwrap();
        let stop = CancellationToken::new();
        tokio::spawn(timers.run(engine.clone(), stop.clone()));
        let replaced = self.service.running.lock().unwrap().replace((engine, stop));
        replaced.inspect(|(_, stop)| stop.cancel());
        sleep(mins(1)).await;
    }

    pub fn stop_serving(&self) {
        self.say("allclear goes away");
        self.service.running.lock().unwrap().take().expect("the service runs").1.cancel();
    }

    /// Sets the clocks of the processes that start from now on.
    pub fn set_clocks(&self, ahead: SignedDuration) {
        *self.clock_error.lock().unwrap() = ahead;
    }

    pub fn slow_reads(&self, delay: SignedDuration) {
        *self.reads.delay.lock().unwrap() = delay;
    }

    /// The ports of one more process.
    fn ports(&self, store: Arc<dyn Store>, publisher: Arc<dyn Publisher>) -> (Ports, Arc<LocalTimers>) {
        let (google, error) = (self.clock.clone(), *self.clock_error.lock().unwrap());
        let clock = Clock::from_fn(move || google.now() + error);
        let endpoints = Endpoints { gke: self.api.url(), compute: self.api.url() };
        let observer = GoogleObserver::new(&Credentials::fixed("simulated"), endpoints, clock.clone()).unwrap();
        let observer: Arc<dyn Observer> = Arc::new(RoutedObserver { observer, route: self.reads.clone() });
        let timers = LocalTimers::new(clock.clone());
        (Ports { store, publisher, timers: timers.clone(), observer: Some(observer), clock }, timers)
    }

    pub fn server(&self) -> Engine {
        self.service.engine()
    }

    pub fn say(&self, line: impl Into<String>) {
        self.transcript.add("", line);
    }

    /// Keeps back the entries that `which` picks, from now on.
    pub fn hold(&self, which: Choice) {
        *self.service.holds.lock().unwrap() = Some(which);
    }

    /// Hands over what was kept back, and lets entries through again.
    pub fn release(&self) -> Vec<Entry> {
        *self.service.holds.lock().unwrap() = None;
        std::mem::take(&mut self.service.held.lock().unwrap())
    }

    pub async fn deliver(&self, entry: &Entry) {
        self.service.deliver(entry).await;
    }

    /// Delivers a log entry that the simulated cloud did not write.
    pub async fn post(&self, entry: serde_json::Value) {
        let request = Request::post("/").header("content-type", "application/json").body(Body::from(entry.to_string()));
        let response = router(self.server(), Access::default()).oneshot(request.unwrap()).await.unwrap();
        assert_eq!(response.status(), 204, "{entry}");
    }

    /// Begins `allclear wait` with its defaults.
    pub fn wait(&self, target: &Target) -> Waits {
        self.wait_with(target, WaitOptions::default(), mins(60))
    }

    pub fn wait_with(&self, target: &Target, options: WaitOptions, timeout: SignedDuration) -> Waits {
        let (server, name, asked) = (self.server(), target.clone(), options.clone());
        let with_server = async move { server.reader.wait(&name, &asked, timeout.unsigned_abs()).await.unwrap() };
        self.beside_a_direct_wait(with_server, target, options, timeout)
    }

    /// The wait with a server asks again, as the client does, of whichever server there then is.
    pub fn wait_through_restarts(&self, target: &Target, options: WaitOptions) -> Waits {
        let (service, name, asked, timeout) = (self.service.clone(), target.clone(), options.clone(), mins(60));
        let with_server = async move {
            let mut memory = WaitMemory::default();
            for _ in 0..timeout.as_secs() {
                let running = service.running.lock().unwrap().clone();
                if let Some((server, stop)) = running {
                    let request = server.reader.resume_wait(
                        &name,
                        &asked,
                        mins(1).unsigned_abs(),
                        Some(Resumed { memory: memory.clone(), ..Resumed::default() }),
                    );
                    match stop.run_until_cancelled(request).await.map(Result::unwrap) {
                        Some((answer, _)) if answer.verdict != Verdict::TimedOut => return answer,
                        Some((_, remembered)) => memory = remembered,
                        None => {}
                    }
                }
                sleep(secs(1)).await;
            }
            panic!("the wait never ended");
        };
        self.beside_a_direct_wait(with_server, target, options, timeout)
    }

    fn beside_a_direct_wait(
        &self,
        with_server: impl Future<Output = WaitAnswer> + Send + 'static,
        target: &Target,
        options: WaitOptions,
        timeout: SignedDuration,
    ) -> Waits {
        let (ports, timers) =
            self.ports(Arc::new(MemoryStore::new(self.clock.clone(), RETENTION)), Arc::new(NoSubscribers));
        let direct = Engine::for_one_command(ports, config(self.server().config().policy.clone()));
        let (stop, target) = (CancellationToken::new(), target.clone());
        tokio::spawn(timers.run_checks(direct.clone(), stop.clone()));
        self.transcript.add("wait", format!("begins on {}{}", target.name(), flags(&options)));
        let without = async move {
            let _running = stop.drop_guard();
            direct.reader.wait(&target, &options, timeout.unsigned_abs()).await.unwrap()
        };
        Waits([("with", with_server.boxed()), ("without", without.boxed())].map(|(mode, wait)| {
            let transcript = self.transcript.clone();
            tokio::spawn(async move {
                let WaitAnswer { verdict, status } = wait.await;
                let code = exit_code(verdict);
                transcript.add("wait", format!("exits {code} {mode} a server: {}", status.state.summary));
                code
            })
        }))
    }

    pub async fn status(&self, target: &Target) -> Status {
        let status = self.server().reader.status(target).await.unwrap().expect("it is tracked");
        let (state, codes) = (&status.state, status.state.problems.iter().map(codes).collect::<String>());
        self.transcript.add("status", format!("{} is {}: {}{codes}", state.name, state.phase.as_str(), state.summary));
        status
    }

    /// The outcome of each row of a target's trail, oldest first.
    pub async fn trail(&self, target: &Target) -> String {
        let filter = TrailFilter { target: Some(target.clone()), ..TrailFilter::default() };
        let rows = all_pages(async |page| self.store.operations(&filter, &page).await).await.unwrap();
        let outcomes = rows.iter().rev().map(|row| row.operation.outcome.as_str()).collect::<Vec<_>>().join(" ");
        self.transcript.add("trail", format!("{}: {outcomes}", target.name()));
        outcomes
    }

    pub fn notices(&self, target: &Target) -> Vec<Notice> {
        self.topic.inbox.lock().unwrap().0.get(target).cloned().unwrap_or_default()
    }

    /// Asserts all that the subscriber has heard of a target, such as `busy, stuck OPERATION_FAILED QUOTA, ready recovered`.
    #[track_caller]
    pub fn heard(&self, target: &Target, expected: &str) {
        let words = |Notice { event, state, .. }: &Notice| {
            let problem =
                state.problems.iter().take(1).flat_map(|problem| [problem.reason.as_str(), problem.cause.as_str()]);
            let event = event.as_str().trim_start_matches("cluster-");
            let words = [event].into_iter().chain(problem).chain(state.trigger.map(|trigger| trigger.as_str()));
            words.filter(|word| *word != "UNKNOWN").collect::<Vec<_>>().join(" ")
        };
        let heard = self.notices(target).iter().map(words).collect::<Vec<_>>().join(", ");
        assert_eq!(heard, expected, "\n{}", self.transcript.text());
    }

    pub async fn exits(&self, Waits([server, direct]): Waits, code: u8) {
        let codes = (server.await.unwrap(), direct.await.unwrap());
        assert_eq!(codes, (code, code), "\n{}", self.transcript.text());
    }

    pub fn close(self) -> String {
        self.topic.inbox.lock().unwrap().assert_no_false_ready(&self.cloud, self.server().config().policy.base.quiet);
        self.transcript.text()
    }
}

fn config(policy: Policy) -> Config {
    Config { policy, projects: vec![PROJECT.to_owned()], retention: RETENTION, export_trail: false }
}

impl Service {
    fn engine(&self) -> Engine {
        self.running.lock().unwrap().as_ref().expect("the service has been started").0.clone()
    }

    async fn forward_log(self: Arc<Self>, cloud: Cloud) {
        loop {
            for entry in cloud.next_entries().await {
                if self.holds.lock().unwrap().is_some_and(|holds| holds(&entry)) {
                    self.held.lock().unwrap().push(entry);
                    continue;
                }
                let service = self.clone();
                tokio::spawn(async move {
                    sleep(LOG_DELAY).await;
                    service.deliver(&entry).await;
                });
            }
        }
    }

    async fn deliver(&self, entry: &Entry) {
        let delivery = entry.deliver_as(Envelope::ALL[entry.serial as usize % Envelope::ALL.len()]);
        let mut request = Request::post("/").body(Body::from(delivery.body)).unwrap();
        *request.headers_mut() = delivery.headers;
        let response = router(self.engine(), Access::default()).oneshot(request).await.unwrap();
        assert_eq!(response.status(), 204, "{entry:?}");
    }
}

#[async_trait]
impl Publisher for Topic {
    async fn publish(&self, notices: &[Notice]) -> Result<(), PortError> {
        if self.is_down.load(Ordering::SeqCst) {
            return Err(PortError::new("publish", "the topic is down"));
        }
        notices.iter().for_each(|notice| self.transcript.add_notice(notice));
        self.inbox.lock().unwrap().receive(notices.iter().map(|notice| serde_json::json!(notice)));
        Ok(())
    }

    async fn export(&self, _: &[TrailRow]) -> Result<(), PortError> {
        unreachable!("no story exports its trail")
    }
}
