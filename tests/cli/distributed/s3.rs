//! Tests input and output on object storage, against a real S3 server on loopback.
//!
//! `scripts/with-s3` starts the server and sets the variables that these tests need:
//! `scripts/with-s3 cargo test --test cli s3:: -- --ignored`.

use std::process::Stdio;

use serde_json::Value;

use super::job_array::run_as_array;
use crate::common::{SAMPLE, Sandbox};

/// A sandbox, and a new folder in the bucket that holds its corpus.
fn with_corpus_on_s3() -> (Sandbox, String) {
    let folder = format!("s3://lexsub/{:08x} é", fastrand::u32(..));
    let sandbox = Sandbox::with_sample_files();
    SAMPLE.split("\n\n").enumerate().for_each(|(number, _)| {
        put(
            &format!("{folder}/corpus/{number}.txt"),
            &std::fs::read(sandbox.path(&format!("corpus/{number}.txt"))).unwrap(),
        )
    });
    (sandbox, folder)
}

/// Sends a request to the bucket with curl, so that no check relies on the client under test.
fn curl(address: &str, arguments: &[&str]) -> Vec<u8> {
    let variable = |name| std::env::var(name).expect("run this under scripts/with-s3");
    let url = address
        .replace("s3:/", &variable("AWS_ENDPOINT_URL"))
        .replace(' ', "%20")
        .replace('é', "%C3%A9");
    let user = format!("{}:{}", variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"));
    let signed = [
        "-sS",
        "--fail",
        "--aws-sigv4",
        "aws:amz:us-east-1:s3",
        "-H",
        "x-amz-content-sha256: UNSIGNED-PAYLOAD",
        "--user",
        &user,
        &url,
    ];
    let output = std::process::Command::new("curl").args(signed).args(arguments).output().unwrap();
    assert!(output.status.success(), "{url}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn put(address: &str, content: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    curl(address, &["-T", file.path().to_str().unwrap()]);
}

/// Asserts that two folders publish the same files, and that the remote manifest holds no key.
#[track_caller]
fn assert_same(sandbox: &Sandbox, local: &str, remote: &str) {
    let manifest: Value =
        serde_json::from_slice(&curl(&format!("{remote}/manifest.json"), &[])).unwrap();
    for kind in ["tables", "indexes"] {
        assert_eq!(manifest[kind], sandbox.manifest(local)[kind]);
    }
    for (path, bytes) in sandbox.published(local) {
        assert!(curl(&format!("{remote}/{path}"), &[]) == bytes, "{path}");
    }
    assert!(!manifest.to_string().contains(&std::env::var("AWS_ACCESS_KEY_ID").unwrap()));
}

#[test]
#[ignore = "needs scripts/with-s3"]
fn a_run_from_and_to_s3_gives_the_same_bytes_night_after_night() {
    let (sandbox, folder) = with_corpus_on_s3();
    // The output lies inside the input, and must not be read as text the second time.
    let (out, local) =
        (format!("{folder}/corpus/out"), "run --input corpus --method fast --out local");
    let run = format!("run --input `{folder}/corpus` --method fast --out `{out}`");
    sandbox.run(local);
    sandbox.run(&run);
    assert_same(&sandbox, "local", &out);

    sandbox.write("corpus/1.txt", "A wholly different story begins.");
    put(&format!("{folder}/corpus/1.txt"), b"A wholly different story begins.");
    // The short text takes the place of over a quarter of the corpus.
    sandbox.run(&format!("{local} --max-drop 50%"));
    let run = format!("{run} --max-drop 50%");
    assert_eq!(sandbox.json(&format!("{run} --dry-run"))["files_to_read"], 1);
    assert_eq!(sandbox.json(&run)["stages"]["annotate"]["reused"], 3);
    assert_same(&sandbox, "local", &out);
    let [ours, theirs] = ["local", &out]
        .map(|folder| sandbox.json(&format!("verify `{folder}`"))["files"].as_u64().unwrap());
    assert_eq!(ours, theirs, "what the first run left is gone");

    for command in [
        "sql `DIR`",
        "sql `DIR` `SELECT max(rewritten) FROM in_context`",
        "ngrams get `DIR` the",
        "suggest `A [big] dog` --method fast --resources `DIR`",
    ] {
        assert_eq!(
            sandbox.run(&command.replace("DIR", &out)),
            sandbox.run(&command.replace("DIR", "local"))
        );
    }
    assert_eq!(
        sandbox.run(&format!("annotate `{folder}/corpus/[01].txt`")),
        sandbox.run("annotate `corpus/[01].txt`")
    );
}

#[test]
#[ignore = "needs scripts/with-s3"]
fn an_array_and_a_cluster_share_nothing_but_the_bucket() {
    let (sandbox, folder) = with_corpus_on_s3();
    sandbox.run("run --input corpus --method fast --out local");
    let run = format!("run --input `{folder}/corpus/` --method fast");
    run_as_array(&sandbox, &format!("{run} --out `{folder}/array`"));
    assert_same(&sandbox, "local", &format!("{folder}/array"));
    #[cfg(feature = "cluster")]
    {
        let cluster = super::cluster::Cluster::start(&sandbox);
        sandbox.run(&format!("{run} --out `{folder}/cluster` --cluster {}", cluster.url));
        assert_same(&sandbox, "local", &format!("{folder}/cluster"));
        let query = "`SELECT sum(ngram_count(word)) FROM in_context`";
        let there =
            sandbox.run(&format!("sql `{folder}/cluster` {query} --cluster {}", cluster.url));
        assert_eq!(there, sandbox.run(&format!("sql local {query}")));
    }
}

#[test]
#[ignore = "needs scripts/with-s3"]
fn a_live_run_keeps_another_out_and_a_killed_one_does_not() {
    let (sandbox, folder) = with_corpus_on_s3();
    let out = format!("--method fast --out `{folder}/out`");
    // The first run holds the folder's lock for as long as it waits for its input.
    let mut first =
        sandbox.command(&format!("run --input - {out}")).stdin(Stdio::piped()).spawn().unwrap();
    let listing =
        format!("s3://lexsub?list-type=2&prefix={}", &folder["s3://lexsub/".len()..][..8]);
    while !String::from_utf8_lossy(&curl(&listing, &[])).contains("lexsub.lock") {
        assert!(first.try_wait().unwrap().is_none());
    }
    sandbox.says(&format!("run --input corpus {out}"), 1, "another lexsub is writing");
    let member = format!("run --input corpus {out} --stage split --shard 0/2");
    sandbox.says(&member, 1, "another lexsub is writing");
    first.kill().and_then(|()| first.wait()).unwrap();
    sandbox.run(&format!("run --input corpus {out}"));
}

#[test]
#[ignore = "needs scripts/with-s3"]
fn a_refusal_shows_no_credential() {
    let (mut sandbox, folder) = with_corpus_on_s3();
    sandbox.environment.push(("AWS_SECRET_ACCESS_KEY", "a-wrong-secret".into()));
    let outcome =
        sandbox.attempt(&format!("run --input corpus --method fast --out `{folder}/out`"));
    assert!(
        outcome.code == Some(1) && outcome.stderr.contains("check AWS_ACCESS_KEY_ID"),
        "{}",
        outcome.stderr
    );
    assert!(
        !outcome.stderr.contains("a-wrong-secret")
            && !outcome.stderr.contains(&std::env::var("AWS_ACCESS_KEY_ID").unwrap())
    );
    let outcome = sandbox.attempt("verify s3://me:a-password@lexsub/out");
    assert!(
        outcome.code == Some(2) && !outcome.stderr.contains("a-password"),
        "{}",
        outcome.stderr
    );
}

#[test]
#[ignore = "needs scripts/with-s3"]
fn the_endpoint_of_the_service_comes_before_the_general_one() {
    let (mut sandbox, folder) = with_corpus_on_s3();
    let endpoint = std::env::var("AWS_ENDPOINT_URL").unwrap();
    sandbox.environment =
        vec![("AWS_ENDPOINT_URL_S3", endpoint), ("AWS_ENDPOINT_URL", "unused".into())];
    assert_eq!(sandbox.run(&format!("annotate `{folder}/corpus`")), sandbox.run("annotate corpus"));
}
