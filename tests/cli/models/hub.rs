//! Tests model downloads, against a mock of the Hugging Face hub on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use ring::digest::{SHA256, digest};

use crate::common::{Sandbox, TINY_ENCODERS, fixture};

const COMMIT: &str = "0123456789012345678901234567890123456789";
/// Each response for the model `mock/flaky` breaks off after this many bytes.
const FLAKY_BYTES: usize = 50_000;

/// Starts a hub that serves the tiny T5 under any name, with the fault that a name such as
/// `mock/damaged` describes. Like the real hub, it requires a token and redirects to the content.
/// Returns the offset at which each download of the weights began.
fn start_hub(sandbox: &mut Sandbox) -> Arc<Mutex<Vec<usize>>> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.environment = vec![
        ("HF_ENDPOINT", format!("http://{}", listener.local_addr().unwrap())),
        ("HF_HUB_OFFLINE", "0".into()),
        ("NO_PROXY", "127.0.0.1".into()),
    ];
    let starts = Arc::new(Mutex::new(Vec::new()));
    let log = starts.clone();
    std::thread::spawn(move || {
        for (number, mut stream) in listener.incoming().flatten().enumerate() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let header = |name: &str| {
                request
                    .iter()
                    .find_map(|line| line.to_lowercase().strip_prefix(name).map(String::from))
            };
            let path = request[0].split(' ').nth(1).unwrap();
            let mut body =
                std::fs::read(fixture("tiny-t5").join(path.rsplit('/').next().unwrap())).unwrap();
            let hash: String =
                digest(&SHA256, &body).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
            let head = if path.starts_with("/storage") {
                body[0] ^= u8::from(path.contains("/damaged/"));
                let start = header("range: bytes=")
                    .map_or(0, |range| range.trim_end_matches('-').parse().unwrap());
                log.lock().unwrap().extend(path.ends_with("safetensors").then_some(start));
                body.drain(..start);
                if start == 0 { "200 OK".to_owned() } else { "206 Partial Content".into() }
            } else if header("authorization: ").is_none_or(|token| token != "bearer key") {
                "401 Unauthorized".into()
            } else if path.contains("/gated/") {
                "403 Forbidden".into()
            } else if path.contains("/absent/") {
                "404 Not Found".into()
            } else if path.contains("/flaky/") && number < 2 {
                ["429 Too Many Requests\r\nretry-after: 2", "503 Service Unavailable"][number]
                    .into()
            } else {
                format!(
                    "302 Found\r\nlocation: /storage{path}\r\nx-repo-commit: {COMMIT}\r\nx-linked-etag: \"{hash}\""
                )
            };
            if request[0].starts_with("HEAD") || !head.starts_with("20") {
                body.clear();
            }
            _ = write!(
                stream,
                "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
                body.len()
            );
            body.truncate(if path.contains("/flaky/") { FLAKY_BYTES } else { usize::MAX });
            _ = stream.write_all(&body);
        }
    });
    starts
}

fn with_encoders() -> Sandbox {
    let sandbox = Sandbox::new();
    ["tiny-roberta", "tiny-bert"].into_iter().for_each(|name| sandbox.add_model(name));
    sandbox
}

fn suggest(model: &str) -> String {
    format!("suggest `A [big] dog` --model {model} {TINY_ENCODERS}")
}

#[test]
fn a_model_is_downloaded_once_into_the_standard_cache() {
    let mut sandbox = with_encoders();
    sandbox.says(&suggest("mock/good"), 1, "HF_HUB_OFFLINE is set");
    sandbox.says(&suggest("../escape"), 2, "neither a folder nor a Hugging Face id");

    start_hub(&mut sandbox);
    sandbox.says(&suggest("mock/good"), 1, "needs a token in HF_TOKEN");
    sandbox.environment.push(("HF_TOKEN", "key".into()));
    sandbox.says(&suggest("mock/gated"), 1, "terms must be accepted");
    sandbox.says(&suggest("mock/absent"), 1, "no such model or revision");
    sandbox.says(&suggest("mock/damaged"), 1, "does not match its checksum");
    let downloaded = sandbox.run(&suggest("mock/good"));
    assert!(
        sandbox
            .path(&format!("hf/hub/models--mock--good/snapshots/{COMMIT}/model.safetensors"))
            .exists()
    );

    sandbox.environment.clear();
    sandbox.add_model("tiny-t5");
    assert_eq!(sandbox.run(&suggest("mock/good")), downloaded);
    assert_eq!(sandbox.run(&suggest("tiny-t5")), downloaded);
}

#[test]
fn a_download_waits_as_it_is_told_and_goes_on_where_it_broke_off() {
    let mut sandbox = with_encoders();
    let starts = start_hub(&mut sandbox);
    sandbox.environment.push(("HF_TOKEN", "key".into()));
    let outcome = sandbox.attempt(&suggest("mock/flaky"));
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    for wait in [
        "429 Too Many Requests; trying again in 2.0 s",
        "503 Service Unavailable; trying again in 1.0 s",
    ] {
        assert!(outcome.stderr.contains(wait), "{}", outcome.stderr);
    }
    assert_eq!(starts.lock().unwrap()[..2], [0, FLAKY_BYTES]);
}
