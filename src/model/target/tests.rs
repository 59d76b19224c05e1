use super::*;

#[test]
fn every_spelling_of_a_cluster_is_one_target() {
    for text in [
        "projects/acme/locations/europe-west1-b/clusters/web",
        "projects/acme/zones/europe-west1-b/clusters/web/",
        "https://container.googleapis.com/v1beta1/projects/acme/zones/europe-west1-b/clusters/web",
        " gke_acme_europe-west1-b_web\n",
    ] {
        let target: Target = text.parse().unwrap();
        assert_eq!(target.to_string(), "projects/acme/locations/europe-west1-b/clusters/web");
        assert!(target.is_zonal());
    }
}

#[test]
fn a_typed_name_may_have_capitals_anywhere() {
    for name in
        ["projects/acme/locations/us-east1/clusters/web", "projects/acme/regions/us-east1/instanceGroupManagers/api"]
    {
        for typed in [name.to_owned(), name.to_uppercase(), name.to_lowercase()] {
            assert_eq!(Target::typed(&typed).unwrap().to_string(), name);
        }
    }
    assert_eq!(Target::typed("Projects/Acme"), Err(TargetError::Form("Projects/Acme".to_owned())));
}

#[test]
fn groups_keep_their_scope() {
    for (text, zonal) in [
        ("projects/example.com:acme/zones/us-central1-ai1a/instanceGroupManagers/api", true),
        ("projects/acme/regions/us-central1/instanceGroupManagers/api", false),
    ] {
        let target: Target = text.parse().unwrap();
        assert_eq!((target.to_string().as_str(), target.is_zonal()), (text, zonal));
    }
}

#[test]
fn malformed_names_are_refused() {
    let too_long = format!("projects/acme/locations/l/clusters/{}", "a".repeat(PART_LIMIT + 1));
    for text in [
        "web",
        "projects/acme/locations/l/clusters/web/nodePools/gpu",
        "projects/acme/locations/-/clusters/web",
        "projects/acme/locations/l/clusters/..",
        "projects/acme/locations/l/clusters/a?b",
        "projects/acme/regions/us-central1-a/instanceGroupManagers/api",
        &too_long,
    ] {
        assert!(text.parse::<Target>().is_err(), "{text}");
    }
}

#[test]
fn a_link_may_name_a_pool_or_a_node() {
    let cluster = "projects/1/zones/a-b-c/clusters/web";
    for (within, pool) in [("", None), ("/nodePools/gpu/node/n", Some("gpu")), ("/nodePools//node", None)] {
        assert_eq!(Target::from_link(&format!("{cluster}{within}")).unwrap().1, pool);
    }
}

#[test]
fn only_gke_shaped_groups_belong_to_gke() {
    for (name, expected) in [
        ("gke-web-default-pool-0a1b2c3d-grp", true),
        ("gk3-web-nap-1", true),
        ("gke-bastion-grp", false),
        ("gke-bastion-abc-grp", false),
        ("gke-bastion-nothexes-grp", false),
        ("web-0a1b2c3d-grp", false),
    ] {
        assert_eq!(Target::new(Kind::Mig, "p", "a-b-c", name).unwrap().belongs_to_gke(), expected, "{name}");
    }
    assert!(!Target::new(Kind::Gke, "p", "a-b-c", "gk3-web").unwrap().belongs_to_gke());
}

#[test]
fn a_project_number_is_all_digits() {
    assert_eq!(["123", "a123", ""].map(is_project_number), [true, false, false]);
}

#[test]
fn targets_are_ordered_part_by_part_and_keep_their_longest_parts() {
    let ascending = [("a", "z"), ("a-b", "web"), ("a-b", "web-2"), (&"p".repeat(PART_LIMIT), &"n".repeat(PART_LIMIT))];
    let targets = ascending.map(|(project, name)| Target::new(Kind::Mig, project, "us-east1-b", name).unwrap());
    assert!(targets.is_sorted());
    assert_eq!(targets.each_ref().map(|target| (target.project(), target.name())), ascending);
}

#[test]
fn a_stored_name_is_read_alike_whatever_was_read_before_it() {
    let web = "projects/p/locations/l/clusters/web";
    for text in [web, web, &format!("{web}-2"), web, &format!("{web}/x"), "", "gke_p_l_web", web] {
        assert_eq!(serde_json::from_value::<Target>(text.into()).ok(), text.parse().ok(), "{text}");
    }
}
