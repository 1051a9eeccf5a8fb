//! Tests model downloads, against a mock of the Hugging Face hub on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use ring::digest::{SHA256, digest};

use crate::common::{Sandbox, TINY_ENCODERS, tiny_model};

const COMMIT: &str = "0123456789012345678901234567890123456789";
/// Each response for the model `mock/flaky` breaks off after this many bytes.
const FLAKY_BYTES: usize = 50_000;

/// Starts a hub that serves the tiny T5 under any name, with the fault that a name such as
/// `mock/damaged` describes. Like the real hub, it redirects to the content, and refuses a wrong
/// token even for `mock/public`, which needs none. Returns the offset at which each download of the
/// weights began.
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
            // A revision is one part of the path, with any slash in it escaped.
            let file =
                path.split_once("/resolve/").and_then(|(_, rest)| rest.split_once('/')).unwrap().1;
            let model = if path.contains("/bert") { "tiny-bert" } else { "tiny-t5" };
            let mut body = match file {
                "1_Pooling/config.json" if path.contains("/bert-cls/") => {
                    br#"{"pooling_mode_cls_token": true}"#.into()
                }
                _ => std::fs::read(tiny_model(model).join(file)).unwrap_or_default(),
            };
            let hash: String =
                digest(&SHA256, &body).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
            let head = if path.starts_with("/storage") {
                body[0] ^= u8::from(path.contains("/damaged/"));
                let start = header("range: bytes=")
                    .map_or(0, |range| range.trim_end_matches('-').parse().unwrap());
                log.lock().unwrap().extend(path.ends_with("safetensors").then_some(start));
                body.drain(..start);
                if start == 0 { "200 OK".to_owned() } else { "206 Partial Content".into() }
            } else if header("authorization: ")
                .map_or(!path.contains("/public/"), |token| token != "bearer key")
            {
                "401 Unauthorized".into()
            } else if path.contains("/gated/") {
                "403 Forbidden".into()
            } else if path.contains("/absent/") || body.is_empty() {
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

#[test]
fn tokens_folders_and_revisions_mean_what_they_do_in_python() {
    let mut sandbox = with_encoders();
    start_hub(&mut sandbox);
    let home = sandbox.path("home").display().to_string();
    sandbox.environment.extend([
        ("HF_TOKEN", "expired".into()),
        ("HOME", home),
        ("HF_HOME", "~/hf".into()),
    ]);
    sandbox.run(&suggest("mock/public@refs/pr/1"));
    let reference = sandbox.path("home/hf/hub/models--mock--public/refs/refs/pr/1");
    assert_eq!(std::fs::read_to_string(reference).unwrap(), COMMIT);
    sandbox.says(&suggest("mock/good"), 1, "the token is not valid");
    sandbox.says(&suggest("mock/good@../a"), 2, "neither a folder nor");

    sandbox
        .environment
        .extend([("HF_TOKEN", "key".into()), ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1".into())]);
    sandbox.says(&suggest("mock/good"), 1, "needs a token");
}

#[test]
fn a_model_of_the_wrong_type_is_refused_before_its_weights() {
    let mut sandbox = with_encoders();
    let downloads = start_hub(&mut sandbox);
    sandbox.environment.push(("HF_TOKEN", "key".into()));
    sandbox.says(&suggest("mock/bert"), 1, "expected one of `t5`, `bart`");
    assert!(downloads.lock().unwrap().is_empty());
}

#[test]
fn a_job_keeps_its_model_when_python_moves_the_shared_ref() {
    let mut sandbox = with_encoders();
    start_hub(&mut sandbox);
    sandbox.environment.push(("HF_TOKEN", "key".into()));
    let before = sandbox.run(&suggest("mock/good"));
    // This is what `AutoConfig.from_pretrained` leaves after the hub has had a new commit.
    let (repository, newer) = ("hf/hub/models--mock--good", "f".repeat(40));
    sandbox.write(&format!("{repository}/refs/main"), &newer);
    sandbox.write(&format!("{repository}/snapshots/{newer}/config.json"), "{}");
    sandbox.environment.clear();
    assert_eq!(sandbox.run(&suggest("mock/good")), before);
}

#[test]
fn a_sentence_encoder_pools_as_its_repository_says() {
    let mut sandbox = with_encoders();
    sandbox.add_model("tiny-t5");
    start_hub(&mut sandbox);
    sandbox.environment.push(("HF_TOKEN", "key".into()));
    let with = |sandbox: &Sandbox, model: &str| {
        sandbox.json(&format!("{} --set similarity.model={model}", suggest("tiny-t5")))
    };
    let (mean, first) = (with(&sandbox, "mock/bert"), with(&sandbox, "mock/bert-cls"));
    assert!(mean == with(&sandbox, "tiny-bert") && mean != first);
    assert!(
        sandbox
            .path(&format!("hf/hub/models--mock--bert/.no_exist/{COMMIT}/1_Pooling/config.json"))
            .exists()
    );
    sandbox.write("tiny-bert/1_Pooling/config.json", r#"{"pooling_mode": "cls"}"#);
    assert_eq!(with(&sandbox, "tiny-bert"), first);
}

/// Starts a SOCKS5 proxy (RFC 1928) that takes the name `hub.invalid` to `hub`, and returns its URL.
fn start_proxy(hub: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("socks5h://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let receive = |mut stream: &TcpStream, count: u8| {
                let mut bytes = vec![0; count.into()];
                stream.read_exact(&mut bytes).map(|()| bytes).unwrap()
            };
            receive(&client, receive(&client, 2)[1]);
            client.write_all(&[5, 0]).unwrap();
            assert_eq!(receive(&client, 18), b"\x05\x01\0\x03\x0bhub.invalid\0\x50");
            client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
            let mut server = TcpStream::connect(&hub).unwrap();
            let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            _ = std::io::copy(&mut server, &mut client);
        }
    });
    url
}

#[test]
fn a_download_goes_through_a_socks_proxy() {
    let mut sandbox = with_encoders();
    start_hub(&mut sandbox);
    let proxy = start_proxy(sandbox.environment[0].1.replace("http://", ""));
    sandbox
        .environment
        .extend([("HF_ENDPOINT", "http://hub.invalid".into()), ("ALL_PROXY", proxy)]);
    assert!(sandbox.run(&suggest("mock/public")).starts_with("big"));
}
