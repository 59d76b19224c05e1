//! A request that fails around the time that a wait begins.

use allclear::internal::model::{Goal, WaitOptions};

use super::Stage;
use crate::support::{
    cloud::QUOTA,
    time::{mins, secs, sleep},
};

stories!(
    a_create_that_fails_and_leaves_nothing_ends_the_wait,
    a_delete_that_has_just_failed_ends_the_wait,
    an_update_that_has_just_failed_ends_the_wait,
    an_older_failure_leaves_the_wait_to_other_work
);

async fn a_create_that_fails_and_leaves_nothing_ends_the_wait(stage: &Stage) {
    stage.serve("").await;
    let allow_missing = WaitOptions { allow_missing: true, ..WaitOptions::default() };
    for wait_begins_first in [true, false] {
        let name = if wait_begins_first { "awaited" } else { "failed-already" };
        let (cluster, group) = (stage.cloud.cluster(name), stage.cloud.group(name));
        for (target, create) in
            [(&cluster.target, cluster.operation("CREATE_CLUSTER")), (&group.target, group.create())]
        {
            let early = wait_begins_first.then(|| stage.wait_with(target, allow_missing.clone(), mins(10)));
            sleep(secs(15)).await;
            create.takes(secs(3)).fails(8, QUOTA.message).start();
            sleep(secs(20)).await;
            stage.exits(early.unwrap_or_else(|| stage.wait_with(target, allow_missing.clone(), mins(10))), 3).await;
        }
    }
}

async fn a_delete_that_has_just_failed_ends_the_wait(stage: &Stage) {
    let (web, api) = (stage.cloud.cluster("web").existing(), stage.cloud.group("api").existing());
    stage.serve("").await;
    let deleted = WaitOptions { goal: Goal::Deleted, ..WaitOptions::default() };
    for (target, delete) in [(&web.target, web.delete()), (&api.target, api.delete())] {
        delete.takes(secs(5)).fails(9, "The resource is already being used by a backend service.").start();
        sleep(secs(10)).await;
        stage.exits(stage.wait_with(target, deleted.clone(), mins(10)), 3).await;
    }
}

async fn an_update_that_has_just_failed_ends_the_wait(stage: &Stage) {
    let (web, api) = (stage.cloud.cluster("web").existing(), stage.cloud.group("api").existing());
    stage.serve("").await;
    for (target, update) in [(&web.target, web.operation("UPDATE_CLUSTER")), (&api.target, api.resize(3))] {
        update.takes(secs(5)).fails(13, "Internal error.").start();
        for (pause, code) in [(secs(10), 3), (mins(2), 0)] {
            sleep(pause).await;
            stage.exits(stage.wait(target), code).await;
        }
    }
}

async fn an_older_failure_leaves_the_wait_to_other_work(stage: &Stage) {
    let web = stage.cloud.cluster("web").pools(&["main", "batch"]).existing();
    stage.serve("").await;
    web.pool("batch").upgrade("1.34.1-gke.1").takes(mins(10)).start();
    sleep(secs(10)).await;
    web.pool("main").operation("SET_NODE_POOL_MANAGEMENT").takes(secs(5)).fails(13, "Internal error.").start();
    sleep(mins(7)).await;
    stage.exits(stage.wait(&web.target), 0).await;
}
