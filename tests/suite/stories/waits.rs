//! A wait has one verdict: with a server and without, on any clock, and across a reconnect.

use allclear::internal::model::{Goal, Phase, Reason, WaitOptions};

use super::Stage;
use crate::support::{
    cloud::{Call, Entry, Fault, Happening, OperationState},
    time::{hours, millis, mins, secs, sleep},
};

stories!(
    accepting_one_problem_hides_no_other,
    an_awaited_operation_that_cannot_be_read_is_an_error,
    the_log_alone_does_not_make_an_awaited_operation_a_success,
    a_wait_during_the_retry_of_a_failed_pool_is_about_the_retry,
    a_wait_during_a_rollout_that_mends_a_group_is_about_the_rollout,
    a_wrong_clock_hides_no_failure_and_shortens_no_window,
    a_wait_for_deletion_knows_a_namesake_after_losing_its_server,
    a_single_401_troubles_nobody,
    an_awaited_operation_that_google_forgets_is_not_found,
    two_failures_hours_apart_are_no_outage,
    a_longer_time_out_never_gives_less,
    a_backlog_without_an_api_gives_one_ready,
);

fn awaiting(id: &str) -> WaitOptions {
    WaitOptions { operation: Some(id.to_owned()), ..WaitOptions::default() }
}

async fn accepting_one_problem_hides_no_other(stage: &Stage) {
    let [sick, rolling] =
        ["sick", "rolling"].map(|name| stage.cloud.group(name).health_check().without_repair().existing());
    stage.serve("accept = ['INSTANCES_UNHEALTHY']").await;
    stage.say("both groups' VMs fail their health check, and one group's rollout will hang");
    [&sick, &rolling].iter().for_each(|group| group.set_healthy(false));
    rolling.freeze(true);
    rolling.update("v2").start();
    sleep(secs(10)).await;
    let waits = [&sick, &rolling].map(|group| stage.wait(&group.target));
    for (wait, code) in waits.into_iter().zip([0, 3]) {
        stage.exits(wait, code).await;
    }
    stage.heard(&rolling.target, "busy, stuck GROUP_OVERDUE");
    assert_eq!(stage.status(&rolling.target).await.state.warnings[0].reason, Reason::InstancesUnhealthy);
}

async fn an_awaited_operation_that_cannot_be_read_is_an_error(stage: &Stage) {
    let api = stage.cloud.group("api").existing();
    stage.serve("").await;
    stage.cloud.fail(Call::GetGroupOperation, Fault::Status(403));
    let resize = api.resize(3).takes(mins(1)).start();
    sleep(secs(5)).await;
    stage.exits(stage.wait_with(&api.target, awaiting(&resize.id), mins(60)), 1).await;
}

async fn the_log_alone_does_not_make_an_awaited_operation_a_success(stage: &Stage) {
    let (web, api) = (stage.cloud.cluster("web").existing(), stage.cloud.group("api").existing());
    stage.serve("").await;
    for (target, request) in
        [(&web.target, web.operation("UPDATE_CLUSTER")), (&api.target, api.resize(3).takes(hours(1)))]
    {
        let operation = request.start();
        let options = WaitOptions { goal: Goal::Operation, ..awaiting(&operation.id) };
        let wait = stage.wait_with(target, options, mins(60));
        sleep(secs(30)).await;
        stage.say("the log says that it has succeeded, while it runs on and then fails");
        let time = stage.cloud.now();
        let happening = Happening::Ended(OperationState { ended: Some(time), ..operation.state() });
        stage.deliver(&Entry { time, serial: 1_000_000, target: target.clone(), happening }).await;
        stage.hold(|_| true);
        sleep(secs(30)).await;
        operation.fail(13, "Internal error.");
        stage.exits(wait, 3).await;
        stage.release();
    }
}

async fn a_wait_during_the_retry_of_a_failed_pool_is_about_the_retry(stage: &Stage) {
    let web = stage.cloud.cluster("web").existing();
    stage.serve("").await;
    let gpu = web.pool("gpu");
    gpu.create().takes(mins(2)).fails(13, "Internal error.").start();
    sleep(mins(5)).await;
    gpu.delete().takes(mins(1)).start();
    sleep(mins(1) + secs(5)).await;
    let retry = gpu.create().takes(mins(4)).start();
    sleep(mins(1)).await;
    let wait = stage.wait(&web.target);
    sleep(mins(1)).await;
    assert_eq!(stage.status(&web.target).await.state.phase, Phase::Stuck);
    stage.exits(wait, 0).await;
    assert!(stage.cloud.now() >= retry.state().ended.unwrap() + mins(1));
}

async fn a_wait_during_a_rollout_that_mends_a_group_is_about_the_rollout(stage: &Stage) {
    let [mended, hung] =
        ["mended", "hung"].map(|name| stage.cloud.group(name).health_check().without_repair().existing());
    stage.serve("").await;
    stage.say("both groups' VMs fail their health check");
    [&mended, &hung].iter().for_each(|group| group.set_healthy(false));
    sleep(mins(25)).await;
    for group in [&mended, &hung] {
        group.freeze(true);
        group.update("v2").start();
    }
    sleep(secs(10)).await;
    let [mending, hanging] = [&mended, &hung].map(|group| stage.wait(&group.target));
    sleep(mins(8)).await;
    assert_eq!(stage.status(&mended.target).await.state.phase, Phase::Stuck);
    stage.say("one rollout takes hold, and the other never does");
    mended.edit(|group| (group.healthy, group.frozen) = (true, false));
    stage.exits(mending, 0).await;
    stage.exits(hanging, 3).await;
    stage.heard(&hung.target, "stuck INSTANCES_UNHEALTHY HEALTH_CHECK");
}

async fn a_wrong_clock_hides_no_failure_and_shortens_no_window(stage: &Stage) {
    for (ahead, name) in [(secs(90), "ahead"), (secs(-90), "behind")] {
        let [failing, ending] =
            ["failing", "ending"].map(|what| stage.cloud.cluster(&format!("{what}-{name}")).existing());
        stage.say(format!("every clock is 90 s {name}"));
        stage.set_clocks(ahead);
        stage.serve("").await;
        failing.operation("UPDATE_CLUSTER").takes(secs(25)).fails(13, "Internal error.").start();
        stage.exits(stage.wait(&failing.target), 3).await;
        let update = ending.operation("UPDATE_CLUSTER").takes(secs(5)).start();
        sleep(secs(6)).await;
        stage.exits(stage.wait_with(&ending.target, WaitOptions::default(), secs(58)), 4).await;
        stage.exits(stage.wait(&ending.target), 0).await;
        assert!(stage.cloud.now() <= update.state().ended.unwrap() + secs(62));
    }
}

async fn a_wait_for_deletion_knows_a_namesake_after_losing_its_server(stage: &Stage) {
    let web = stage.cloud.cluster("web").existing();
    stage.serve("").await;
    let wait = stage.wait_through_restarts(&web.target, WaitOptions { goal: Goal::Deleted, ..WaitOptions::default() });
    sleep(secs(30)).await;
    stage.hold(|_| true);
    stage.stop_serving();
    web.delete().takes(mins(2)).start();
    sleep(mins(2) + secs(1)).await;
    web.create().takes(mins(5)).start();
    sleep(mins(7)).await;
    stage.serve("").await;
    stage.exits(wait, 0).await;
}

async fn a_single_401_troubles_nobody(stage: &Stage) {
    let web = stage.cloud.cluster("web").existing();
    stage.serve("").await;
    web.operation("UPDATE_CLUSTER").unlogged().takes(mins(8)).start();
    let wait = stage.wait(&web.target);
    for _ in 0..3 {
        sleep(secs(97)).await;
        stage.say("the next read is refused with 401, even with a fresh token");
        stage.cloud.fail_next(2, Fault::Status(401));
    }
    stage.exits(wait, 0).await;
    stage.heard(&web.target, "busy, ready changed");
}

async fn an_awaited_operation_that_google_forgets_is_not_found(stage: &Stage) {
    let (web, api) = (stage.cloud.cluster("web").existing(), stage.cloud.group("api").existing());
    stage.serve("").await;
    for (target, request) in
        [(&web.target, web.operation("UPDATE_CLUSTER")), (&api.target, api.resize(3).takes(hours(1)))]
    {
        let operation = request.start();
        let wait = stage.wait_with(target, awaiting(&operation.id), mins(60));
        sleep(mins(2)).await;
        stage.say("Google answers 404 for it from now on");
        operation.vanish();
        stage.exits(wait, 5).await;
    }
}

async fn two_failures_hours_apart_are_no_outage(stage: &Stage) {
    let web = stage.cloud.cluster("web").existing();
    stage.serve("").await;
    web.delete().takes(mins(1)).start();
    for (timeout, code) in [(secs(5), 4), (mins(60), 5)] {
        sleep(hours(3) + secs(30)).await;
        stage.say("Google answers 503 for a moment");
        stage.cloud.fail_all(Fault::Status(503));
        let wait = stage.wait_with(&web.target, WaitOptions::default(), timeout);
        sleep(secs(1)).await;
        stage.cloud.recover();
        stage.exits(wait, code).await;
    }
}

async fn a_longer_time_out_never_gives_less(stage: &Stage) {
    let web = stage.cloud.cluster("web").existing();
    stage.serve("").await;
    stage.say("a read takes 1.2 s");
    stage.slow_reads(millis(1_200));
    for timeout in [secs(0), secs(1), secs(2)] {
        stage.exits(stage.wait_with(&web.target, WaitOptions::default(), timeout), 0).await;
    }
    stage.say("a read takes a minute");
    stage.slow_reads(mins(1));
    stage.exits(stage.wait_with(&web.target, WaitOptions::default(), secs(1)), 4).await;
}

async fn a_backlog_without_an_api_gives_one_ready(stage: &Stage) {
    stage.hold(|_| true);
    let web = stage.cloud.cluster("web");
    web.create().takes(mins(6)).start();
    sleep(mins(6) + secs(10)).await;
    for pool in ["a", "b", "c"] {
        web.pool(pool).create().takes(mins(2)).start();
        sleep(mins(2) + secs(10)).await;
    }
    sleep(hours(1)).await;
    stage.serve_without_project().await;
    stage.say("the entries arrive, five seconds apart");
    let backlog = stage.release();
    stage.deliver(&backlog[0]).await;
    let wait = stage.wait(&web.target);
    for entry in &backlog[1..] {
        sleep(secs(5)).await;
        stage.deliver(entry).await;
    }
    stage.exits(wait, 0).await;
    stage.heard(&web.target, "busy, ready created");
}
