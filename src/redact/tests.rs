//! Tests of secret detection and masking.

use proptest::prelude::*;

use super::*;
use crate::test_support::build_proptest_config;

const KEY: &str = "q7Zp2Lx9Vb4Nc8Rt5Yw1Hs6D";

#[test]
fn secret_after_key_or_flag_is_masked_and_certain() {
    for template in [
        r#"{"apiKey": "@"}"#,
        "\"apiKey\" /* mine */ :\r\n\t\"@",
        r#""apiKey" "@""#,
        "“token”: “@”",
        r#"// "X-API-Key": "@","#,
        r#""Authorization": "Bearer @""#,
        r#""prompt": "send {\"client_secret\": \"@\"}""#,
        "password: @\n",
        "GITHUB_PAT=@ gh pr list",
        "export CONTEXT7_KEY='@'",
        "tool --api-key @ --verbose",
        "tool --token=@",
        "[\"--api-key\", // mine\n  \"@\"]",
        "args:\n  - --api-key\n  - @\n",
        "curl -H 'Authorization: Basic @' x",
        "use Bearer @ here",
        "https://example.com/mcp?a=1&key=@&b=2",
        "https://example.com/mcp?exaApiKey=@",
        "Server=x;Uid=sa;Pwd=@;",
        r#""apiKey": ""@""#,
        r#""apiKeys": ["@", /* spare */ "{env:KEY}", "@"], "model": "a/b""#,
        r#""apiKey": "{env:@}""#,
        r#""apiKey"："@""#,
        r#""apiKye": "@""#,
        r#""apiKey": "<@>", "token": "${@}", "secret": "{env:KEY:@}", "prompt": "{file:@}""#,
        r#"["curl", "-u", "bob:@"]"#,
        r#"["mysql-mcp", "-u", "root", "-p@"]"#,
    ] {
        let text = template.replace('@', KEY);
        assert_eq!(
            mask_secrets(&text),
            template.replace('@', &"*".repeat(KEY.len()))
        );
        assert!(find_secrets(&text)[0].is_certain, "{text}");
    }
}

#[test]
fn url_password_is_masked() {
    assert_eq!(
        mask_secrets("postgres://app:p@ss1@db/x"),
        "postgres://app:*****@db/x"
    );
    assert_eq!(
        mask_secrets("postgres://u:Ab9/c+7@db/x redis://:p@s/w9@h:1"),
        "postgres://u:*******@db/x redis://:******@h:1"
    );
    assert_eq!(
        mask_secrets("https://u:pass1@example.com/pkg@1"),
        "https://u:*****@example.com/pkg@1"
    );
}

#[test]
fn login_password_is_masked() {
    for address in [
        "tcp(db:3306)/app",
        "db:5432/app",
        "10.0.0.7",
        "localhost",
        "proxy.example.com/x",
    ] {
        assert_eq!(
            mask_secrets(&format!("DSN=root:hunter2@{address}")),
            format!("DSN=root:*******@{address}")
        );
    }
    assert_eq!(
        mask_secrets(r#""proxy": "me:p@ss!1@example.com""#),
        r#""proxy": "me:******@example.com""#
    );
}

#[test]
fn non_random_value_of_secret_key_is_masked() {
    assert_eq!(
        mask_secrets(r#""DB_PASSWORD": 83920174655}"#),
        r#""DB_PASSWORD": ***********}"#
    );
    assert_eq!(
        mask_secrets(r#""X-Key": "madeup1234""#),
        r#""X-Key": "**********""#
    );
}

#[test]
fn login_password_with_punctuation_is_masked() {
    for login in [
        "--proxy=me:@db.corp",
        "me:@db",
        "{env:U}:@{env:H}:1",
        ":@[::1]:1",
        "root:@/app",
    ] {
        let text = login.replacen('@', "Zq8&v,(K@", 1);
        assert_eq!(mask_secrets(&text), login.replacen('@', "********@", 1));
    }
}

#[test]
fn token_in_service_url_path_is_masked() {
    let url = format!("https://mcp.example.com/s/{KEY}{KEY}/mcp");
    assert_eq!(mask_secrets(&url), url.replace(KEY, &"*".repeat(KEY.len())));
}

#[test]
fn vendor_token_is_masked() {
    for prefix in ["sk-ant-", "ghp_", "xoxb-", "eyJhbGciOiJI.eyJzdWIi."] {
        assert_eq!(
            mask_secrets(&format!("a {prefix}{KEY}.")),
            format!("a {}.", "*".repeat(prefix.len() + KEY.len()))
        );
    }
}

#[test]
fn private_key_body_is_masked() {
    let pem = format!(
        "-----BEGIN RSA {0}\n{KEY}\n-----END RSA {0}",
        "PRIVATE KEY-----"
    );
    assert_eq!(mask_secrets(&pem), pem.replace(KEY, &"*".repeat(KEY.len())));
}

#[test]
fn text_without_secret_has_no_matches() {
    for text in [
        r#""apiKey": "{env:KEY}", "token": "{file:~/key}", "secret": "", "password": null"#,
        r#""Authorization": "Bearer {env:KEY}""#,
        r#""apiKey": "{file:~/keys/q7Zp2Lx9Vb4Nc8Rt5Yw1Hs6D}", "max_token": 128000, "apiUrl": "https://example.com/v1""#,
        "TOKEN=$TOKEN API_KEY=${KEY} --token <TOKEN> SECRET= make",
        r#""secret-*": "deny", "*.secret": "ask", "maxTokens": 4096, "token": true, "key": "ctrl+x""#,
        r#""model": "anthropic/claude-sonnet-4-5-20250929", "auth": {"type": "oauth"}"#,
        "token: the unit of cost. Basic usage needs a Bearer token, or the --token flag.",
        "ssh://git@example.com/x https://{env:USER}:{env:PASS}@example.com task-runner-for-2024-models",
        "mailto:Ann.Lee@example.com npm:pkg@1.2.3 npm:pkg@latest jsr:@std/fs vertex:claude@20250929 me:$PASS@db:1",
        "hf:Qwen/Qwen3-32B@together [me](mailto:Ann2@example.com) **Mail:**ann2@example.com",
        "node:22@sha256:3f2a9c1e github:me/repo@main git@example.com:me/repo {env:USER}:{env:PASS}@localhost",
        "http://localhost:4873/@scope/pkg git+ssh://git@example.com:me/repo@v1 http://[::1]:80/a@b",
        "https://example.com/me/db-mcp/archive/3f2a9c1e7b4d8a6f0c5e2b9d7a1f4c8e6b3d0a5f docker run mysql -p3306:3306",
    ] {
        assert_eq!(find_secrets(text), [], "{text}");
    }
}

#[test]
fn dummy_value_is_matched_but_not_certain() {
    for dummy in [
        "none",
        "ollama",
        "lm-studio",
        "your-api-key-here",
        "sk-xxxxxxxx",
    ] {
        let secrets = find_secrets(&format!(r#""apiKey": "{dummy}""#));
        assert_eq!(
            (secrets[0].is_certain, secrets[0].name.as_deref()),
            (false, Some("apiKey")),
            "{dummy}"
        );
    }
}

#[test]
fn secret_location_or_public_key_is_not_certain() {
    for text in [
        r#""GOOGLE_APPLICATION_CREDENTIALS": "/home/me/keys/proj-4f3a9c1b2d.json""#,
        r#""KMS_KEY": "alias/prod-2024", "DB_SECRET": "arn:aws:secretsmanager:eu-west-1:1:secret:db-Ab1Cd2""#,
        r#"["--secret", "id=npmrc,src=.npmrc"]"#,
        &format!("PUBLIC_KEY={KEY} Idempotency-Key: {KEY}\n\"nextPageToken\": \"{KEY}\""),
    ] {
        assert!(
            find_secrets(text).iter().all(|secret| !secret.is_certain),
            "{text}"
        );
    }
}

proptest! {
    #![proptest_config(build_proptest_config(256))]

    #[test]
    fn masking_preserves_offsets(
        text in r#"(token|--api-key|Bearer |://|/\*|\["|db:1|[ :=@"“é\\\n,]|q7Zp2Lx9){0,30}"#,
    ) {
        let masked = mask_secrets(&text);
        prop_assert_eq!(masked.len(), text.len());
        prop_assert!(masked.match_indices('\n').eq(text.match_indices('\n')));
    }
}
