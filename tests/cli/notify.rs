//! Stopped inputs and silent sources, and the messages about them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::servers::Server;
use crate::site::Site;

const SOURCE: &str = "sources:\n  milk: {files: '*.puppet', chain: [{use: puppet.wasm}]}\n";

fn posts(server: &Server) -> Vec<Value> {
    server.take().iter().map(|body| serde_json::from_str(body).unwrap()).collect()
}

#[test]
fn one_message_tells_of_a_runs_stopped_inputs_and_a_failed_send_is_made_up_for() {
    let (site, status) = (Site::new(), Arc::new(AtomicU16::new(503)));
    let answer = status.clone();
    let server = Server::web(move |target| (answer.load(Relaxed), format!("no {target}")));
    let hook = format!("http://{}/hook-with-a-secret", server.address);
    let run = || site.run_with(&[("HOOK", &hook)]);
    site.pipeline(&format!("{SOURCE}notify:\n  - webhook: ${{HOOK}}\n"));
    site.columns("good", json!([["kg", "int32", [1]]]));
    site.script("a", json!([{"fail": "<!channel> broken"}]));
    site.script("b", json!([{"fail": "broken too"}]));

    let first = run().exits(1).says("Committed version 1").says("the next run will try again");
    assert!(!first.err.contains("hook-with-a-secret") && !site.holds("hook-with-a-secret"));
    let tries = posts(&server);
    status.store(200, Relaxed);
    run().exits(1).says("2 inputs stopped");
    let sent = posts(&server);
    assert_eq!((tries.len(), sent.len(), &tries[0]["id"]), (3, 1, &sent[0]["id"]));
    assert!(sent[0]["text"].as_str().unwrap().contains("&lt;!channel&gt; broken"));
    assert!(sent[0]["troubles"][1]["name"].as_str().unwrap().ends_with("b.puppet"));

    site.columns("a", json!([["kg", "int32", [2]]]));
    run().exits(1);
    assert_eq!((posts(&server).len(), site.sql("SELECT sum(kg) FROM milk")), (0, "3".into()));
    assert_eq!(site.run(&["held", "--json"]).json()["held"][0]["path"], "b.puppet");
    site.script("b", json!([{"fail": "broken again"}]));
    run().exits(1);
    assert_eq!(posts(&server)[0]["troubles"].as_array().unwrap().len(), 1);
}

#[test]
fn a_silent_source_is_told_of_once_even_when_its_files_are_gone() {
    let (site, server) = (Site::new(), Server::web(|_| (204, String::new())));
    site.pipeline(&format!("{SOURCE}notify:\n  - webhook: http://{}/\n", server.address));
    site.edit("chain:", "expect_every: 1 fortnight, chain:");
    site.run_with(&[]).exits(2).says("write it like 90s");
    site.edit("1 fortnight", "1d");
    site.columns("a", json!([["kg", "int32", [1]]]));
    assert!(!site.run_with(&[]).exits(0).err.contains("expects"));

    site.edit("1d", "0s");
    site.delete("a.puppet");
    (0..2).for_each(|_| drop(site.run_with(&[]).exits(0).says("has had none since")));
    let sent = posts(&server);
    assert_eq!((sent.len(), &sent[0]["troubles"][0]["kind"]), (1, &json!("silence")));
    site.run(&["held"]).exits(0).says("Silent: source milk");
}

#[test]
fn mail_keeps_a_files_text_out_of_its_headers_and_brings_the_report_on_schedule() {
    let (site, server) = (Site::new(), Server::mail());
    site.pipeline(&format!(
        "{SOURCE}notify:
  - mail: {{server: '{}', user: me, password: '${{PASSWORD}}', from: lake@example.org, to: barn@example.org}}
    report_every: 7d
",
        server.address
    ));
    site.script(
        "a\r\nBcc: thief@example.org\r\n.\r\n",
        json!([{"fail": "broken\r\n.\r\nRCPT TO:<thief@example.org>"}]),
    );
    site.run_with(&[]).exits(1).says("PASSWORD is not set");
    (0..2).for_each(|_| drop(site.run_with(&[("PASSWORD", "correct-horse")]).exits(1)));

    let [told, report] = &server.take()[..] else { panic!("expected two mails") };
    let (head, body) = told.split_once("\n\n").unwrap();
    assert!(
        head.contains("AUTH PLAIN AG1lAGNvcnJlY3QtaG9yc2U=") && head.contains("1 input stopped"),
        "{head}"
    );
    assert!(!head.contains("thief") && body.contains("broken"), "{told}");
    assert!(report.contains("filename=\"report.html\"") && !site.holds("correct-horse"));
}
