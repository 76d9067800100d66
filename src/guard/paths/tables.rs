//! Lists the paths that hold credentials, and those that the system or the user depends on.
//!
//! Each table is a list of path patterns, which are matched component by component:
//!
//! | Syntax | Meaning |
//! |---|---|
//! | `/etc/x` | An absolute path. `/` alone is the root directory. |
//! | `~/x` | A path in any user's home directory. |
//! | `x/y` | The last components of a path, at any depth. |
//! | `a*b` | Any text within a component. The only form with two `*` is `a*b*`. |
//! | `x/**` | `x` itself and everything below it. Only valid at the end. |
//! | `x/*/**` | By the rules above, everything below `x` but not `x` itself. |
//!
//! Patterns must be lowercase: paths are compared in lowercase, as on macOS and Windows. A space
//! separates patterns, so `*` is written for a space in a name.

use std::sync::LazyLock;

use super::wildcard::matches_table_component;
use crate::guard::word_list::WordList;

/// Files that are known to hold credentials.
pub(super) const SECRET_FILES: WordList = WordList(
    ".env .env.* .netrc _netrc .git-credentials .pgpass .vault-token .pypirc .my.cnf .mylogin.cnf \
     .s3cfg .boto .dockercfg .authinfo id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk \
     ssh_host_*_key .ssh/*/** .gnupg/*/** .password-store/*/** .aws/credentials .aws/sso/** \
     .aws/cli/cache/** .azure/*/** .kube/config .docker/config.json .config/gh/hosts.yml \
     .config/hub .config/glab-cli/config.yml .config/git/credentials \
     .config/gcloud/*credentials.json .config/gcloud/credentials.db \
     .config/gcloud/access_tokens.db .config/gcloud/legacy_credentials/** \
     .config/rclone/rclone.conf .config/doctl/config.yaml .config/containers/auth.json \
     .config/github-copilot/*.json .config/op/** .config/sops/age/** .config/composer/auth.json \
     .config/pypoetry/auth.toml .config/netlify/config.json \
     .config/configstore/firebase-tools.json .composer/auth.json .cargo/credentials \
     .cargo/credentials.toml .gem/credentials .terraform.d/credentials.tfrc.json \
     .pulumi/credentials.json .fly/config.yml .oci/*.pem .kaggle/kaggle.json \
     .cache/huggingface/token .huggingface/token .databrickscfg .local/share/keyrings/** \
     .local/share/opencode/*auth.json .claude/.credentials.json .codex/auth.json \
     .gemini/oauth_creds.json .ethereum/keystore/** wallet.dat library/keychains/** logins.json \
     key4.db cookies.sqlite default/cookies default/login*data ~/.npmrc ~/.yarnrc.yml \
     ~/.terraformrc ~/.m2/settings.xml ~/.gradle/gradle.properties /etc/shadow /etc/shadow- \
     /etc/gshadow /etc/gshadow- /etc/master.passwd /etc/security/opasswd /etc/krb5.keytab \
     /etc/ssh/ssh_host_rsa_key /etc/ssl/private/*/** /etc/pki/tls/private/*/** \
     /etc/letsencrypt/*/*/privkey* /etc/kubernetes/admin.conf /etc/rancher/k3s/k3s.yaml \
     /etc/wireguard/*.conf /etc/mysql/debian.cnf /etc/networkmanager/system-connections/* \
     /run/secrets/*/** /var/run/secrets/*/** /var/db/dslocal/** /proc/*/environ",
);

/// Templates and documentation, which may match [`SECRET_FILES`] but are meant to be shared.
pub(super) const TEMPLATE_FILES: WordList = WordList(
    "*.example *.sample *.template *.tmpl *.tpl *.dist *.defaults *.schema *.md *.d.ts \
     .env.example.*",
);

/// Files in [`SECRET_DIRECTORIES`] that are exempt from [`SECRET_FILES`].
pub(super) const NON_SECRET_FILES: WordList = WordList(
    "*.pub known_hosts* authorized_keys* allowed_signers .ssh/config .ssh/config.d/** \
     .gnupg/*.conf .azure/config",
);

/// Directories that cannot be copied or searched without reading credentials.
pub(super) const SECRET_DIRECTORIES: WordList = WordList(
    ".ssh .gnupg .aws .azure .password-store ~/.kube ~/.docker ~/.oci .config/gh .config/gcloud \
     .config/rclone /etc/ssl/private /etc/wireguard /run/secrets /var/run/secrets",
);

/// The names of files that may hold a private key or a deployment's secrets.
pub(super) const KEY_FILES: WordList = WordList(
    "*.pem *.key *.p8 *.tfstate *.tfstate.backup *.tfvars *_rsa *_ed25519 id_rsa* id_ed25519* \
     *kubeconfig *credentials.json credentials.y*ml credentials.toml *secrets.json *secrets.yaml \
     *secrets.yml *secrets.toml *service-account.json service-account*.json serviceaccount*.json \
     client_secret*.json",
);

/// Other files that may hold a secret. They are binary, or their names also have other uses.
pub(super) const SENSITIVE_FILES: WordList = WordList(
    "*.env .envrc .env-* .env_* .dev.vars .npmrc *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx \
     .htpasswd credentials auth.json token.json .secrets/** .git/config .*_history \
     ~/.claude.json ~/.local/share/opencode/*.db* ~/.local/state/omos/*/*/** /etc/sudoers \
     /etc/sudoers.d/** /proc/kcore /proc/*/mem /proc/*/root/** /proc/*/cwd/** /proc/*/task/** \
     /dev/mem /dev/kmem /dev/tcp/** /dev/udp/**",
);

/// OpenCode's config, in which a provider's or a server's key may be written.
pub(super) const HOST_CONFIG_FILES: WordList =
    WordList("opencode.json opencode.jsonc .config/opencode/config.json");

/// Directories in which a recursive search may reach a secret.
pub(super) const SECRET_ANCESTORS: WordList = WordList(
    "/etc /etc/ssh /etc/ssl /etc/pki/** /etc/letsencrypt/** /etc/kubernetes /etc/mysql /run /var \
     /var/run /var/db /proc /proc/* /dev ~/.* ~/.config/* ~/.local/share ~/.local/share/opencode \
     ~/.local/state ~/.local/state/omos/** ~/library/** ~/appdata/**",
);

/// Home directories and their usual ancestors.
pub(super) const HOMES_AND_ANCESTORS: WordList = WordList("~ / /home /users /private");

/// Directories whose loss breaks the system.
pub(super) const SYSTEM_DIRECTORIES: WordList = WordList(
    "/bin /boot/** /dev /etc /etc/* /lib /lib32 /lib64 /lib/* /media /mnt /nix /nix/store /opt \
     /proc /run /sbin /snap /srv /sys /usr /usr/* /usr/lib/* /usr/local/bin /usr/local/lib /var \
     /var/db /var/lib /var/lib/* /var/log /var/mail /var/spool /var/www /var/backups /applications \
     /library /library/* /system/** /volumes /volumes/* /opt/homebrew /c /mnt/c /c/windows/** \
     /mnt/c/windows/**",
);

/// Directories that hold a large part of a user's data.
pub(super) const USER_DATA_DIRECTORIES: WordList = WordList(
    "~/.config ~/.local ~/.local/share ~/.mozilla ~/.thunderbird ~/.dotfiles ~/dotfiles ~/appdata \
     ~/desktop ~/documents ~/downloads ~/dropbox ~/onedrive ~/movies ~/music ~/photos ~/pictures \
     ~/videos ~/library ~/library/application*support ~/library/keychains \
     ~/library/mobile*documents ~/code ~/dev ~/projects ~/repos ~/src ~/work ~/workspace ~/.ssh \
     ~/.gnupg ~/.aws ~/.azure ~/.kube ~/.password-store",
);

/// Files to which any change can stop the machine from booting or its users from logging in.
pub(super) const SYSTEM_FILES: WordList = WordList(
    "/etc/passwd /etc/shadow /etc/group /etc/gshadow /etc/master.passwd /etc/sudoers \
     /etc/ld.so.preload /etc/ssh/ssh_host_* /boot/*/** /bin/* /sbin/* /usr/bin/* /usr/sbin/* \
     /lib/*.so* /lib64/* /lib/*/libc.so* /usr/lib/*/libc.so* /system/** /sys/firmware/** \
     /proc/sysrq-trigger /dev/mem /dev/kmem /dev/port",
);

/// Files that may be appended to or edited, but not replaced or deleted.
pub(super) const IRREPLACEABLE_FILES: WordList = WordList(
    "/etc/fstab /etc/crypttab /etc/hosts /etc/pam.d/* /etc/ssh/sshd_config /dev/null \
     ~/.ssh/authorized_keys",
);

/// The guard's own settings.
pub(super) const GUARD_SETTINGS_FILES: WordList = WordList("omos.jsonc");

/// Files that set the agents' permissions and select the plugins that load.
pub(super) const AGENT_CONFIG_FILES: WordList = WordList(
    "opencode.json opencode.jsonc oh-my-opencode-slim.json oh-my-opencode-slim.jsonc \
     .opencode/agent/*/** .opencode/agents/*/** .config/opencode/agent/*/** \
     .config/opencode/agents/*/** .opencode/plugin/*/** .opencode/plugins/*/** \
     .config/opencode/plugin/*/** .config/opencode/plugins/*/** .config/opencode/config.json",
);

/// Directories that hold [`AGENT_CONFIG_FILES`].
pub(super) const AGENT_CONFIG_DIRECTORIES: WordList = WordList(
    ".opencode .opencode/agent .opencode/agents .opencode/plugin .opencode/plugins \
     .config/opencode/agent .config/opencode/agents .config/opencode/plugin \
     .config/opencode/plugins",
);

/// `.env` and its variants, such as `.env.local`.
pub(super) const DOTENV_FILES: WordList = WordList(".env .env.*");

/// The files that a profile's `allowEnvEdit` covers: [`DOTENV_FILES`] and names like `prod.env`.
pub(super) const ENV_FILES: WordList = WordList("*.env *.env.*");

/// Private keys, except for the matches of [`PUBLIC_KEYS`].
pub(super) const PRIVATE_KEYS: WordList =
    WordList("~/.ssh/id_* ~/.ssh/*.pem ~/.gnupg/private-keys-v1.d/** ~/.gnupg/secring.gpg");

pub(super) const PUBLIC_KEYS: WordList = WordList("*.pub");

/// Block devices.
pub(super) const DISKS: WordList = WordList(
    "/dev/sd* /dev/hd* /dev/vd* /dev/xvd* /dev/nvme* /dev/mmcblk* /dev/disk*/** /dev/rdisk* \
     /dev/md*/** /dev/dm-* /dev/mapper/* /dev/vg*/* /dev/*vg/* /dev/mtd* /dev/ada* /dev/da* \
     /dev/root /dev/block/**",
);

pub(super) const TEMP_DIRECTORIES: WordList = WordList("/tmp /var/tmp /var/folders/**");

/// Returns the paths, from the home directory, of the [`SECRET_FILES`] that have a fixed name.
pub fn list_home_credential_paths() -> impl Iterator<Item = &'static str> {
    SECRET_FILES
        .iter()
        .map(|pattern| pattern.trim_start_matches("~/"))
        .filter(|path| path.starts_with(['.', '_']) && !path.contains('*'))
}

/// Returns whether the file `name` may hold a private key or a deployment's secrets.
pub fn is_key_file(name: &str) -> bool {
    // A search for secrets calls this for every file of a project.
    static PATTERNS: LazyLock<Vec<&str>> = LazyLock::new(|| KEY_FILES.iter().collect());
    let name = name.to_ascii_lowercase();
    PATTERNS
        .iter()
        .any(|pattern| matches_table_component(pattern, &name))
}
