//! Pages, callbacks and mutes, from the real binary to stand-ins on loopback.

mod callbacks;
mod mutes;
mod pages;
mod patience;
mod settings;
pub mod stand_ins;

use reqwest::Method;
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use crate::{
    commands::rig::{Ended, an_hour_ago, run},
    support::{
        api::Api,
        cloud::{Cloud, Cluster, PROJECT},
        process::{Served, allclear},
        time::millis,
    },
};

const POLICY: &str = "quiet = '200ms'\nrecheck = '50ms'\npatrol = '1h'\ndeadline = { status = '100ms' }\n";

/// Text of Google's that would ping a channel and break a length limit, if it were let.
const HOSTILE: &str = "<!channel> @here The Cloud KMS key <https://example.com|is disabled> & more. ";

/// A server on SQLite that watches two ready clusters, `web` of the team `shop` and `batch` of no team.
struct OnCall {
    cloud: Cloud,
    web: Cluster,
    batch: Cluster,
    server: Served,
    api: Api,
    folder: TempDir,
    environment: Vec<(String, String)>,
}

impl OnCall {
    /// `receivers` goes into the policy.
    async fn start(receivers: &str, environment: &[(&str, &str)]) -> Self {
        let (cloud, [web, batch]) = an_hour_ago(|cloud| {
            [cloud.cluster("web").label("team", "shop").existing(), cloud.cluster("batch").existing()]
        });
        let (api, folder) = (Api::serve(&cloud).await, TempDir::new().unwrap());
        let policy = format!("{POLICY}{receivers}");
        let environment: Vec<_> = (environment.iter().copied())
            .chain([("ALLCLEAR_POLICY_TEXT", &*policy), ("RUST_LOG", "debug")])
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect();
        let server = Served::spawn(&mut command(&folder, &api, &environment, "serve")).await;
        for cluster in [&web, &batch] {
            server.until_phase(&cluster.target, "ready").await;
        }
        Self { cloud, web, batch, server, api, folder, environment }
    }

    /// `kill -9`, and a new process on the same store.
    async fn crash(&mut self) {
        self.server.kill().await;
        self.server = Served::spawn(&mut command(&self.folder, &self.api, &self.environment, "serve")).await;
    }

    async fn doctor(&self) -> Ended {
        run(&mut command(&self.folder, &self.api, &self.environment, "doctor")).await
    }

    /// Runs a client command. `line` is split at spaces.
    async fn client(&self, line: &str) -> Ended {
        let mut command = allclear(self.folder.path());
        run(command.args(line.split(' ')).args(["--server", &self.server.url]).env("USER", "ana")).await
    }

    async fn ask(&self, method: Method, path: &str, body: Value) -> (u16, Value) {
        let answer = self.server.http.request(method, format!("{}{path}", self.server.url)).json(&body).send();
        let answer = answer.await.unwrap();
        (answer.status().as_u16(), answer.json().await.unwrap_or_default())
    }

    async fn deliver_log(&self) {
        for entry in self.cloud.take_log() {
            assert_eq!(self.server.post(&entry.json()).await, 204);
        }
    }

    /// An operation leaves the cluster in this status, and the server finds it in `phase`.
    async fn change(&self, cluster: &Cluster, status: &'static str, message: &str, phase: &str) {
        cluster.set_status(status, message);
        cluster.operation("UPDATE_CLUSTER").takes(millis(1)).start().finish();
        self.deliver_log().await;
        self.server.until_phase(&cluster.target, phase).await;
    }

    async fn break_down(&self, cluster: &Cluster) {
        self.change(cluster, "DEGRADED", &HOSTILE.repeat(40), "stuck").await;
    }

    async fn mend(&self, cluster: &Cluster) {
        self.change(cluster, "RUNNING", "", "ready").await;
    }
}

fn command(folder: &TempDir, api: &Api, environment: &[(String, String)], name: &str) -> Command {
    let mut command = allclear(folder.path());
    command.envs(api.env()).envs(environment.iter().cloned());
    command.args([name, "--listen", "127.0.0.1:0", "--project", PROJECT]);
    command
}
