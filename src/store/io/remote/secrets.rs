//! Removes S3 credentials from error messages before they are shown or sent to another process.

const SECRET_VARIABLES: [&str; 4] =
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_TOKEN"];

/// Shortens each S3 error response in `text` to its code and message, because a server that refuses
/// a request may quote it with its credentials. Then masks the environment's credentials wherever
/// they still appear.
pub fn redact_secrets(text: &str) -> String {
    let mut text = text.to_owned();
    while let Some(start) = text.find("<Error>") {
        let end =
            text[start..].find("</Error>").map_or(text.len(), |at| start + at + "</Error>".len());
        let field =
            |name: &str| text[start..end].split_once(&format!("<{name}>"))?.1.split('<').next();
        let summary =
            ["Code", "Message"].into_iter().filter_map(field).collect::<Vec<_>>().join(": ");
        text.replace_range(text[..start].rfind("<?xml").unwrap_or(start)..end, &summary);
    }
    // A short dummy credential, such as "any", would match ordinary words.
    let secrets =
        SECRET_VARIABLES.into_iter().flat_map(std::env::var).filter(|secret| secret.len() >= 8);
    secrets.fold(text, |text, secret| text.replace(&secret, "***"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_refusal_keeps_only_its_code_and_message() {
        let response = "403: <?xml version=\"1.0\"?>\n<Error><Code>Bad</Code><Message>No.</Message>\
            <AWSAccessKeyId>AKIA1</AWSAccessKeyId><CanonicalRequest>token</CanonicalRequest></Error>!";
        assert_eq!(super::redact_secrets(response), "403: Bad: No.!");
    }
}
