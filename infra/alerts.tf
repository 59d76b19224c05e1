# docs/runbook.md has an entry for each of these.

locals {
  channels = concat(var.alerts.channels, [for channel in google_monitoring_notification_channel.email : channel.name])

  # Each stuck target matches exactly one policy: that of its route, or else the default.
  stuck_routes = merge(
    {
      stuck = {
        title    = "a target is stuck"
        matcher  = length(var.alerts.routes) == 0 ? "" : ",route!~\"${join("|", keys(var.alerts.routes))}\""
        channels = local.channels
      }
    },
    {
      for value, channels in var.alerts.routes : "stuck/${value}" => {
        title    = "a target is stuck (${var.alerts.route_label}=${value})"
        matcher  = ",route=\"${value}\""
        channels = channels
      }
    },
  )

  stuck_targets = {
    for key, route in local.stuck_routes :
    key => "sum by (project, target, reason, cause, hint, route) (increase(${local.series.stuck}${route.matcher}}[${local.window_minutes}m])) > 0"
  }

  # Arguments of label_replace that make the label `console` from a target's name. The log line has that URL too, but
  # the provider adds a label to a metric by deleting the metric, with its history, from under the alerts that use it.
  console_links = {
    for collection, path in { clusters = "kubernetes/clusters/details/$2/$3/details", instanceGroupManagers = "compute/instanceGroups/details/$2/$3" } :
    collection => "\"console\", \"https://console.cloud.google.com/${path}?project=$1\", \"target\", \"projects/([^/]+)/[^/]+/([^/]+)/${collection}/([^/]+)\""
  }

  # These go in the content. Slack is not sent a policy's `links`, whose URLs take variables only in a path or a query.
  stuck_links = concat(
    ["[Cloud console]($${metric.label.console})"],
    local.public_url == "" ? [] : ["[Status page](${local.public_url}/#target=$${metric.label.target})"],
  )

  # Google says that a log-based metric's own labels cannot be used as variables, and makes no exception for PromQL:
  # https://cloud.google.com/monitoring/alerts/doc-variables. So an alert that uses one also says how to do without.
  if_unfilled = "If a name is missing here, see the legend of this alert's chart in the Cloud console."

  stuck_alerts = {
    for key, route in local.stuck_routes : key => {
      title    = route.title
      channels = route.channels
      severity = "ERROR"
      query    = "label_replace(label_replace(${local.stuck_targets[key]}, ${local.console_links.clusters}), ${local.console_links.instanceGroupManagers})"
      subject  = "$${metric.label.target} is stuck: $${metric.label.reason} ($${metric.label.cause})"
      content  = <<-EOT
        `$${metric.label.target}` is stuck: $${metric.label.reason}, with cause $${metric.label.cause}.

        $${metric.label.hint}

        ${join(" | ", local.stuck_links)}

        For Google's own message, run `allclear status $${metric.label.target} --server ${local.urls.api}`.
        To list all that are stuck, run `allclear status --phase stuck --server ${local.urls.api}`.
      EOT
    }
  }

  swept_recently = "sum(${local.recent.sweeps}) > 0"
  swept_today    = "sum by (project) (increase(${local.series.sweeps},project=~\"${join("|", local.watched_projects)}\"}[1d])) > 0"

  # A try that `failed` is made again, so it counts only if tries were failing a window earlier too. The rest are lost.
  lost_deliveries   = "sum by (receiver) (increase(${local.series.undelivered},result!=\"failed\"}[${local.window_minutes}m])) > 0"
  failed_deliveries = "${local.series.undelivered},result=\"failed\"}[${local.window_minutes}m]"
  keeps_failing     = "sum by (receiver) (increase(${local.failed_deliveries})) > 0 and sum by (receiver) (increase(${local.failed_deliveries} offset ${local.window_minutes}m)) > 0"

  service_alerts = {
    dead = {
      title    = "allclear is dead"
      severity = "CRITICAL"
      query    = "absent(${local.swept_recently})"
      minutes  = var.sweep_minutes
      subject  = "${var.name} has stopped sweeping"
      content  = "No sweep has finished lately, so nobody is told of stuck clusters. Look at the Scheduler job `${var.name}-sweep`, the queue `${var.name}-timers` and the logs of `${var.name}-ingest`. After a new install, this can be open until the first sweeps have been counted."
    }
    unswept = {
      title    = "a project is not being swept"
      severity = "ERROR"
      query    = "(${local.swept_today} unless sum by (project) (${local.recent.sweeps}) > 0) and on () ${local.swept_recently}"
      minutes  = var.sweep_minutes
      subject  = "${var.name} has stopped sweeping $${metric.label.project}"
      content  = "Other projects are swept, but the sweep of `$${metric.label.project}` no longer finishes. Look for failed requests to `/sweep` in the logs of `${var.name}-ingest`."
    }
    deaf = {
      title    = "allclear is deaf"
      severity = "WARNING"
      query    = "sum by (project) (${local.recent.deaf}) > 0"
      subject  = "${var.name} gets no events from $${metric.label.project}"
      content  = "Operations in `$${metric.label.project}` brought no event. Notices come up to a sweep late, and the audit trail lacks who did what. Look at the log sink and the Eventarc trigger."
    }
    unreadable = {
      title    = "allclear cannot read a project"
      severity = "ERROR"
      query    = "sum by (project) (${local.recent.unreadable}) > 0"
      # Longer than the window, so that one failed sweep pages nobody.
      minutes = local.window_minutes + 1
      subject = "${var.name} cannot read $${metric.label.project}"
      content = "Nothing in `$${metric.label.project}` can become ready. To learn what is missing, run `${local.doctor_command}`."
    }
    unsent = {
      title    = "notices are not going out"
      severity = "ERROR"
      query    = "sum by (project) (${local.recent.unsent}) > 0"
      subject  = "${var.name} cannot publish notices for $${metric.label.project}"
      content  = "Notices are kept, and go out in order once Pub/Sub takes them. To learn what is missing, run `${local.doctor_command}`."
    }
    undelivered = {
      title    = "a page or callback is not delivered"
      severity = "ERROR"
      query    = "(${local.lost_deliveries}) or (${local.keeps_failing})"
      subject  = "${var.name} cannot deliver to $${metric.label.receiver}"
      content  = "`$${metric.label.receiver}` did not take a page or a callback. The `undelivered` lines in the logs of `${var.name}-ingest` name each target and the error. See docs/runbook.md#a-page-or-callback-is-not-delivered."
    }
    dead_letters = {
      title    = "a subscriber is losing messages"
      severity = "WARNING"
      query    = "max(max_over_time(pubsub_googleapis_com:subscription_num_undelivered_messages{monitored_resource=\"pubsub_subscription\",subscription_id=\"${google_pubsub_subscription.dead_letters.name}\"}[10m])) > 0"
      subject  = "${var.name} has dead letters"
      content  = "A subscriber refused a message until Pub/Sub gave up. It waits in `${google_pubsub_subscription.dead_letters.name}` for 31 days, and its attributes name the subscription."
    }
  }
}

resource "google_monitoring_notification_channel" "email" {
  for_each = var.alerts.emails

  project      = var.project
  display_name = "${var.name}: ${each.key}"
  type         = "email"
  labels       = { email_address = each.key }

  # A channel cannot be deleted while a policy uses it. This has the policies updated first.
  lifecycle {
    create_before_destroy = true
  }

  depends_on = [google_project_service.api]
}

resource "google_monitoring_alert_policy" "this" {
  for_each = { for key, alert in merge(local.stuck_alerts, local.service_alerts) : key => alert if var.alerts.enabled }

  project               = var.project
  display_name          = "${var.name}: ${each.value.title}"
  combiner              = "OR"
  severity              = each.value.severity
  notification_channels = try(each.value.channels, local.channels)
  user_labels           = local.labels

  conditions {
    display_name = each.value.title

    condition_prometheus_query_language {
      query               = each.value.query
      duration            = "${60 * try(each.value.minutes, 0)}s"
      evaluation_interval = "60s"
      # A new log-based metric stays unknown to Monitoring for some minutes.
      disable_metric_validation = true
    }
  }

  documentation {
    mime_type = "text/markdown"
    subject   = each.value.subject
    content   = strcontains("${each.value.subject}${each.value.content}", "$${metric.label.") ? "${trimspace(each.value.content)}\n\n${local.if_unfilled}" : each.value.content
  }

  # Before the first sweep, allclear would count as dead.
  depends_on = [google_cloud_scheduler_job.sweep]
}
