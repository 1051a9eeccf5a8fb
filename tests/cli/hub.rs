//! Model downloads, from a mock hub on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use sha2::{Digest, Sha256};

use crate::common::{Sandbox, fixture};

const COMMIT: &str = "0123456789012345678901234567890123456789";

/// Serves the tiny T5 as `mock/good`, and with a damaged body as `mock/damaged`. Like the real hub,
/// it redirects to the content, and wants a token.
fn start_hub() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let path = request[0].split(' ').nth(1).unwrap();
            let mut body =
                std::fs::read(fixture("tiny-t5").join(path.rsplit('/').next().unwrap())).unwrap();
            let head = if path.starts_with("/storage") {
                body[0] ^= u8::from(path.contains("/damaged/"));
                "200 OK".to_owned()
            } else if !request
                .iter()
                .any(|line| line.eq_ignore_ascii_case("authorization: Bearer key"))
            {
                "401 Unauthorized".to_owned()
            } else {
                format!(
                    "302 Found\r\nlocation: /storage{path}\r\nx-repo-commit: {COMMIT}\r\nx-linked-etag: \"{:x}\"",
                    Sha256::digest(&body)
                )
            };
            if request[0].starts_with("HEAD") || !head.starts_with("200") {
                body.clear();
            }
            _ = write!(
                stream,
                "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
                body.len()
            );
            _ = stream.write_all(&body);
        }
    });
    address
}

#[test]
fn a_model_is_downloaded_once_into_the_standard_cache() {
    let mut sandbox = Sandbox::new();
    ["tiny-roberta", "tiny-bert"].into_iter().for_each(|name| sandbox.add_model(name));
    let encoders = crate::common::TINY_ENCODERS;
    let suggest = |model: &str| format!("suggest `A [big] dog` --model {model} {encoders}");
    sandbox.says(&suggest("mock/good"), 1, "HF_HUB_OFFLINE is set");
    sandbox.says(&suggest("../escape"), 2, "neither a folder nor a Hugging Face id");

    sandbox.environment = vec![
        ("HF_ENDPOINT", start_hub()),
        ("HF_HUB_OFFLINE", "0".into()),
        ("NO_PROXY", "127.0.0.1".into()),
    ];
    sandbox.says(&suggest("mock/good"), 1, "needs a token in HF_TOKEN");
    sandbox.environment.push(("HF_TOKEN", "key".into()));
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
