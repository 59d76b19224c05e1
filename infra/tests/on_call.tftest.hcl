# Pages, callbacks, mutes and links: each service gets what it needs for them, and no more.

mock_provider "google" {
  source = "./tests/mocks"
}

mock_provider "time" {}

variables {
  project = "acme-allclear"
}

run "nothing_unless_asked" {
  assert {
    condition     = !can(google_project_service.api["secretmanager"]) && length(google_secret_manager_secret_iam_member.accessor) + length(time_sleep.secret_grants) + length(google_project_iam_member.callback_sender) == 0
    error_message = "No API, grant or pause may be added."
  }

  assert {
    condition     = length(setintersection(flatten(values(google_cloud_run_v2_service.this)[*].template[0].containers[0].env[*].name), ["ALLCLEAR_CALLBACK_ORIGINS", "ALLCLEAR_MUTERS", "ALLCLEAR_PUBLIC_URL"])) == 0
    error_message = "allclear's own defaults must apply."
  }

  assert {
    condition = alltrue([
      for policy in google_monitoring_alert_policy.this :
      strcontains(jsonencode(policy.documentation), "$${metric.label.") == strcontains(policy.documentation[0].content, "If a name is missing here")
    ]) && strcontains(google_monitoring_alert_policy.this["stuck"].documentation[0].content, "`allclear status --phase stuck --server https://")
    error_message = "An alert must lead to its subject even if Monitoring fills in none of its variables."
  }

  assert {
    condition     = strcontains(google_monitoring_alert_policy.this["stuck"].documentation[0].content, "($${metric.label.console})") && !strcontains(google_monitoring_alert_policy.this["stuck"].documentation[0].content, "#target=")
    error_message = "The alert must link to the console, and not to a page that has no address."
  }

  assert {
    condition     = keys(google_logging_metric.counter["stuck"].label_extractors) == tolist(["cause", "hint", "project", "reason", "route", "target"])
    error_message = "Other labels would make an upgrade delete the metric."
  }

  assert {
    condition     = alltrue([for grant in [google_project_iam_member.store, google_cloud_tasks_queue_iam_member.enqueuer, google_service_account_iam_member.tasks_user, google_pubsub_topic_iam_member.readiness_publisher] : grant["api"].member == "serviceAccount:${output.service_accounts.api}"])
    error_message = "For a mute or a stored wait, the api service writes a record, queues a task and publishes."
  }

  assert {
    condition     = length(google_firestore_field.exempt["waits.expires"].ttl_config) == 1 && can(google_firestore_field.exempt["waits.*"])
    error_message = "Ended waits must expire, and have no automatic indexes."
  }
}

run "only_ingest_and_the_doctor_get_the_secrets" {
  variables {
    policy = <<-EOT
      [[notify]]
      name = "payments"
      kind = "slack"
      url_env = "SLACK" # url_env = "RETIRED"

      [[notify]]
      name = "pager"
      kind = "pagerduty"
      key_env = 'PAGER'
    EOT
    notify_secrets = {
      SLACK      = "projects/acme-allclear/secrets/slack"
      PAGER      = "projects/42/secrets/pager/versions/3"
      NEXT_PAGER = "projects/42/secrets/pager/versions/4"
    }
  }

  assert {
    condition = alltrue([
      for container in [google_cloud_run_v2_service.this["ingest"].template[0].containers[0], google_cloud_run_v2_job.doctor.template[0].template[0].containers[0]] :
      { for env in container.env : env.name => join(" ", values(env.value_source[0].secret_key_ref[0])) if length(env.value_source) > 0 } == {
        SLACK      = "projects/acme-allclear/secrets/slack latest"
        PAGER      = "projects/42/secrets/pager 3"
        NEXT_PAGER = "projects/42/secrets/pager 4"
      }
    ])
    error_message = "Ingest and the doctor must get each secret by reference."
  }

  assert {
    condition     = length(flatten(google_cloud_run_v2_service.this["api"].template[0].containers[0].env[*].value_source)) == 0
    error_message = "The api service must get no secret."
  }

  assert {
    condition = [for grant in google_secret_manager_secret_iam_member.accessor : "${grant.project} ${grant.secret_id} ${grant.member}"] == [
      "42 pager serviceAccount:${output.service_accounts.ingest}",
      "acme-allclear slack serviceAccount:${output.service_accounts.ingest}",
    ]
    error_message = "Each secret must have one grant, to ingest."
  }

  assert {
    condition     = can(google_project_service.api["secretmanager"]) && length(time_sleep.secret_grants) == 2
    error_message = "The API must be enabled, and each grant given time to spread."
  }
}

run "muters_links_and_callbacks" {
  variables {
    image             = "ghcr.io/acme/allclear:1"
    api_callers       = ["user:oncall@example.com"]
    muters            = ["user:oncall@example.com", "serviceAccount:bot@acme.iam.gserviceaccount.com"]
    public_url        = "https://allclear.example.com/"
    callback_origins  = ["https://ci.example.com", "https://workflowexecutions.googleapis.com"]
    workflow_projects = ["acme-deploy"]
  }

  assert {
    condition = {
      for role, service in google_cloud_run_v2_service.prebuilt :
      role => [for env in service.template[0].containers[0].env : env.value if can(regex("MUTERS|ORIGINS|PUBLIC_URL", env.name))]
      } == {
      api    = ["https://ci.example.com,https://workflowexecutions.googleapis.com", "bot@acme.iam.gserviceaccount.com,oncall@example.com", "https://allclear.example.com"]
      ingest = ["https://ci.example.com,https://workflowexecutions.googleapis.com", "https://allclear.example.com"]
    }
    error_message = "Both services must get the origins and the URL, and only the api service the muters."
  }

  assert {
    condition     = toset(keys(google_cloud_run_v2_service_iam_member.api_caller)) == toset(var.muters) && keys(google_cloud_run_v2_service_iam_member.api_viewer) == ["user:oncall@example.com"]
    error_message = "A muter must be able to call the api, and a person to open its page."
  }

  assert {
    condition     = google_project_iam_custom_role.callback_sender["acme-deploy"].permissions == toset(["workflows.callbacks.send"]) && [for grant in google_project_iam_member.callback_sender : "${grant.project} ${grant.member}"] == ["acme-deploy serviceAccount:${output.service_accounts.ingest}"]
    error_message = "Ingest must be able to send callbacks in that project, and nothing else."
  }

  assert {
    condition     = strcontains(google_monitoring_alert_policy.this["stuck"].documentation[0].content, "(https://allclear.example.com/#target=$${metric.label.target})")
    error_message = "The alert must link to the target on the page."
  }
}
