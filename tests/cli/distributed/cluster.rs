//! Tests `--cluster`, with a scheduler and two executors as separate processes on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::common::{Outcome, Sandbox};

/// A scheduler or an executor, which is killed when it is dropped.
struct Server(Child);

impl Server {
    /// Returns the server once it listens, with the address that it printed.
    fn start(sandbox: &Sandbox, line: &str) -> (Self, String) {
        // A server starts in another folder, so that no relative path of a run works by chance.
        let mut child = sandbox
            .command(line)
            .current_dir(sandbox.path("elsewhere"))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let first = lines.next().unwrap();
        assert!(first.contains("listens"), "{first}");
        std::thread::spawn(move || lines.for_each(|line| println!("{line}")));
        (Self(child), first.rsplit(' ').next().unwrap().into())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Cluster {
    pub url: String,
    scheduler: Option<Server>,
    executors: Vec<Server>,
}

impl Cluster {
    pub fn start(sandbox: &Sandbox) -> Self {
        sandbox.write("elsewhere/empty", "");
        let (scheduler, url) =
            Server::start(sandbox, "cluster scheduler --port 0 --executor-timeout 8");
        let line = format!("cluster executor --scheduler {url} --port 0 --threads 1 --temp-dir .");
        let executors = (0..2).map(|_| Server::start(sandbox, &line).0).collect();
        Self { url, scheduler: Some(scheduler), executors }
    }
}

/// Starts a run, calls `fault` once the run has committed a task of `stage`, and waits for its end.
fn run_with_fault(sandbox: &Sandbox, line: &str, stage: &str, fault: impl FnOnce()) -> Outcome {
    let run = sandbox.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let tasks =
        || std::fs::read_dir(sandbox.path("out/_work/tasks")).into_iter().flatten().flatten();
    let start = Instant::now();
    while !tasks().any(|task| task.file_name().to_string_lossy().starts_with(stage)) {
        assert!(start.elapsed() < Duration::from_secs(300), "no task of {stage}");
        std::thread::sleep(Duration::from_millis(2));
    }
    fault();
    run.wait_with_output().unwrap().into()
}

#[test]
fn a_cluster_gives_the_bytes_and_the_answers_of_one_machine() {
    let sandbox = Sandbox::with_sample_files();
    let run = format!("run --input corpus {} --max-targets 30", sandbox.tiny_fused("tiny-t5"));
    let cluster = Cluster::start(&sandbox);
    let on_cluster = format!("--cluster {}", cluster.url);
    sandbox.run(&format!("{run} --out local"));
    let stages = &sandbox.json(&format!("{run} --out out {on_cluster}"))["stages"];
    assert!(sandbox.published("out") == sandbox.published("local"));
    assert!(stages["annotate"]["tasks"] == 4 && stages["annotate"]["reused"] == 0);
    let models = |out| {
        sandbox.manifest(out)["parts"]["substitution"]["details"]["methods"][0]["models"].clone()
    };
    assert!(models("local")["revisions"]["paraphraser"].is_string());
    assert_eq!(models("out"), models("local"));
    // Each executor has copied the indexes that it mapped.
    assert!(
        glob::glob(sandbox.path("elsewhere/*/indexes/*/*").to_str().unwrap()).unwrap().count() >= 6
    );

    for query in [
        "SELECT word, substitute, rewritten FROM in_context WHERE rank = 1 ORDER BY target_id",
        "SELECT n, count(*), sum(count) FROM ngrams GROUP BY n ORDER BY n",
        "SELECT ngram FROM ngrams WHERE w1 = 'the' AND n = 2 ORDER BY 1",
        "SELECT ngram_count(form), neighbours_of(lemma, pos) FROM targets ORDER BY target_id",
        "SELECT * FROM neighbours_of('repair', 'v')",
        "SELECT * FROM neighbours_of('unseen', 'v')",
    ] {
        let line = format!("sql out `{query}` --format csv");
        let local = sandbox.run(&line);
        assert_eq!(local.lines().count() > 1, !query.contains("unseen"), "{query}");
        assert_eq!(sandbox.run(&format!("{line} {on_cluster}")), local);
    }

    // A shuffle is as wide as the executors' two threads, and not as the client's seven.
    let query = "EXPLAIN SELECT lemma, count(*) FROM targets GROUP BY lemma";
    let plan = sandbox.run(&format!("sql out `{query}` --format csv --threads 7 {on_cluster}"));
    assert!(plan.contains("Hash([lemma@0], 2)") && !plan.contains("], 7)"), "{plan}");

    // The executors work in another folder, from which they must still find the adapter.
    let one_pass = format!("run --input corpus {}", sandbox.tiny_one_pass());
    sandbox.run(&format!("{one_pass} --out local"));
    sandbox.run(&format!("{one_pass} --out out {on_cluster}"));
    assert!(sandbox.published("out") == sandbox.published("local"));

    sandbox.write("bad/a.csv", "one,two\n1,2\n");
    sandbox.says(
        &format!("run --input bad --method fast --out other {on_cluster}"),
        2,
        "--text-field",
    );
    sandbox.says(
        &format!("run --input - --method fast --out other {on_cluster}"),
        2,
        "only by one process",
    );
    let port = cluster.url.rsplit(':').next().unwrap();
    sandbox.says(&format!("cluster scheduler --port {port}"), 2, "choose another --host or --port");
}

#[test]
fn a_run_outlives_an_executor_and_resumes_after_the_scheduler() {
    let (sandbox, run) = (Sandbox::with_sample_files(), "run --input corpus --method fast");
    sandbox.run(&format!("{run} --out local"));
    let mut cluster = Cluster::start(&sandbox);
    let line = format!("{run} --out out --cluster {}", cluster.url);

    let outcome = run_with_fault(&sandbox, &line, "annotate", || cluster.scheduler = None);
    assert!(
        outcome.code == Some(1) && outcome.stderr.contains("no scheduler at"),
        "{}",
        outcome.stderr
    );
    assert!(!sandbox.path("out/manifest.json").exists());

    let again = format!(
        "cluster scheduler --port {} --executor-timeout 8",
        cluster.url.rsplit(':').next().unwrap()
    );
    cluster.scheduler = Some(Server::start(&sandbox, &again).0);
    let outcome = run_with_fault(&sandbox, &line, "find-targets", || drop(cluster.executors.pop()));
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    assert!(sandbox.published("out") == sandbox.published("local"));
    assert!(sandbox.manifest("out")["statistics"]["annotate"]["reused"].as_u64() > Some(0));
}

#[test]
fn a_run_does_not_wait_for_ever_on_executors_that_hang() {
    let sandbox = Sandbox::with_sample_files();
    let cluster = Cluster::start(&sandbox);
    let line = format!("run --input corpus --method fast --out out --cluster {}", cluster.url);
    let signal = |name: &str| {
        let ids = cluster.executors.iter().map(|server| server.0.id().to_string());
        let script = format!("kill -{name} {}", Vec::from_iter(ids).join(" "));
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    };
    signal("STOP");
    let outcome: Outcome =
        sandbox.command(&line).env("LEXSUB_NETWORK_TIMEOUT", "1").output().unwrap().into();
    assert!(
        outcome.code == Some(1) && outcome.stderr.contains("no task has finished"),
        "{}",
        outcome.stderr
    );
    signal("CONT");
    sandbox.run(&line);
}
