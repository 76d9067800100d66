//! Detects programs that delete or overwrite data, and checks the paths that they affect.

use super::command_pattern::{matches_any_command, matches_command};
use super::copy::{COPY_FLAGS, CopyOperands, RSYNC_FLAGS, find_dd_operands};
use super::omos::check_omos;
use crate::guard::arg::Arg;
use crate::guard::call::{Call, Depth};
use crate::guard::flags::{FlagSpec, ParsedArgs};
use crate::guard::word_list::WordList;

/// Command patterns that erase the device among their operands.
const DISK_FORMAT_COMMANDS: &[&str] = &[
    "mkfs",
    "mke2fs",
    "mkswap",
    "mkntfs",
    "mkdosfs",
    "mkexfatfs",
    "newfs",
    "blkdiscard",
    "pvcreate",
    "pvremove",
    "wipefs -a|--all|-o|--offset|-af|-fa",
    "badblocks -w|-wsv|-svw|-ws|-wv",
    "nvme format|sanitize|write-zeroes",
    "cryptsetup luksFormat|luksErase|erase",
    "mdadm --zero-superblock|--create|-C",
    "gpt destroy",
    "asr restore --erase",
    "hdparm --security-erase|--security-erase-enhanced",
    "parted mklabel|mktable|mkpart|rm|resizepart",
    "nwipe",
    "scrub",
];
/// Programs that rewrite a partition table unless they get one of [`PARTITION_LIST_FLAGS`].
const PARTITION_EDITORS: WordList = WordList("fdisk sfdisk cfdisk gdisk sgdisk");
const PARTITION_LIST_FLAGS: &[&str] = &[
    "-l", "--list", "-p", "--print", "-d", "--dump", "-J", "--json", "-i", "--info", "-v", "-V",
    "--verify",
];
/// Command patterns that destroy data which they identify by a name rather than by a path.
const IRREVERSIBLE_COMMANDS: &[&str] = &[
    "diskutil eraseDisk|eraseVolume|zeroDisk|randomDisk|secureErase|partitionDisk|reformat",
    "diskutil apfs deleteContainer|deleteVolume",
    "zpool destroy|labelclear",
    "zfs destroy -r|-R|-rf",
    "lvremove",
    "vgremove",
    "userdel -r|--remove|-rf|-fr",
    "deluser --remove-home|--remove-all-files",
    "sysadminctl -deleteUser",
    "security delete-keychain",
    "crontab -r",
];
const FILE_EDITORS: WordList = WordList("vi vim nvim nano emacs ed ex code sudoedit patch touch");
/// Programs whose first operand is a mode or an owner.
const MODE_CHANGERS: WordList = WordList("chmod chown chgrp chattr chflags setfacl");
const WORLD_WRITABLE_MODES: WordList = WordList("777 0777 666 0666 a+rwx o+w a+w");
/// Directories whose mode or owner must not change, even without recursion.
const ROOT_DIRECTORIES: WordList = WordList("/ /etc /usr /bin");
/// Prefixes of paths whose owner is commonly changed: `/usr/local`, or one service's directory.
const REOWNABLE_PREFIXES: WordList = WordList("/usr/local /opt/ /var/www /var/lib/ /usr/lib/");
const SYSTEM_BIN_DIRECTORIES: WordList = WordList("/bin /usr/bin /usr/sbin /sbin");
/// Copy targets that are taken for directories even without a trailing slash.
const KNOWN_DIRECTORY_NAMES: WordList = WordList(". opencode .opencode plugin plugins");
const INSTALL_FLAGS: FlagSpec =
    FlagSpec("-tSmog: --target-directory: --suffix: --mode: --owner: --group:");
const RM_RECURSIVE_FLAGS: &[&str] = &["-r", "-R", "--recursive", "--recur", "--rec", "--r"];

/// Checks what `call` deletes or overwrites, if its program is known to do either.
pub(super) fn check_destruction(call: &mut Call) {
    let parsed = FlagSpec::EMPTY.parse(call.args);
    match call.program() {
        "rm" | "grm" | "srm" | "unlink" | "rimraf" | "trash" | "wipe" => check_rm(call, &parsed),
        "shred" | "truncate" | "sponge" | "tee" => check_overwritten_operands(call),
        "dd" | "dcfldd" | "dc3dd" => {
            for path in &find_dd_operands(call.args, "of") {
                call.check_overwrite(path);
            }
        }
        "cp" | "mv" | "ln" | "ddrescue" | "ditto" => check_copy(call, &COPY_FLAGS.parse(call.args)),
        "install" => check_copy(call, &INSTALL_FLAGS.parse(call.args)),
        "rsync" => check_rsync(call),
        "sed" | "gsed" | "perl" | "ruby" | "yq" => check_in_place_edit(call),
        "curl" | "wget" | "sort" => check_output_flags(call),
        "tar" if parsed.has_flag("--remove-files") => {
            for path in &parsed.operands {
                call.check_remove(path, Depth::Recursive);
            }
        }
        "git" if matches_command(call, "git rm|mv|checkout|restore") => {
            check_config_operands(call, &parsed);
        }
        "git" if matches_command(call, "git clean") => check_git_clean(call),
        // As the first argument, `-1` is a signal number.
        "kill" if matches!(call.args, [_, .., target] if target.text == "-1") => {
            call.mark_denied("signals every process of the user");
        }
        "omos" => check_omos(call),
        name if FILE_EDITORS.contains(name) => check_config_operands(call, &parsed),
        name if MODE_CHANGERS.contains(name) => check_mode_change(call, &parsed),
        _ if is_disk_format(call, &parsed) => check_disk_format(call, &parsed),
        _ if matches_any_command(call, IRREVERSIBLE_COMMANDS) => {
            call.mark_denied("destroys data that cannot be restored");
        }
        _ => {}
    }
}

fn check_rm(call: &mut Call, parsed: &ParsedArgs) {
    let is_recursive =
        parsed.has_any_flag(RM_RECURSIVE_FLAGS) || matches!(call.program(), "rimraf" | "trash");
    let depth = if is_recursive {
        Depth::Recursive
    } else {
        Depth::Shallow
    };

    for path in parsed.operands.iter().filter(|path| !path.text.is_empty()) {
        call.check_remove(path, depth);
    }
}

/// Checks a program such as `tee` or `shred`, which writes to each of its operands.
fn check_overwritten_operands(call: &mut Call) {
    let parsed = FlagSpec("-nsr: --size: --reference: --iterations:").parse(call.args);
    let is_append = parsed.has_any_flag(&["-a", "--append"]);
    for path in &parsed.operands {
        if is_append {
            call.check_edit(path);
        } else {
            call.check_overwrite(path);
        }
    }

    if call.program() == "shred" {
        for path in &parsed.operands {
            call.check_remove(path, Depth::Shallow);
        }
    }
}

/// Checks the files that a program such as `sed` edits if it is given `-i`.
fn check_in_place_edit(call: &mut Call) {
    let parsed = FlagSpec("-ef: -i?").parse(call.args);
    if !parsed.has_any_flag(&["-i", "--in-place", "--inplace"]) {
        return;
    }
    // The first operand may be the script. Checking it last makes the reason name a file.
    for path in parsed
        .operands
        .iter()
        .rev()
        .filter(|path| !path.text.is_empty())
    {
        call.check_edit(path);
    }
}

/// Checks the output file of `curl`, `wget` or `sort`.
fn check_output_flags(call: &mut Call) {
    let parsed = FlagSpec("-o: --output: --output-document:").parse(call.args);
    for path in parsed.values(&["-o", "--output", "--output-document"]) {
        call.check_overwrite(path);
    }

    if call.program() == "wget" {
        for path in FlagSpec("-O:").parse(call.args).values(&["-O"]) {
            call.check_overwrite(path);
        }
    }
}

/// Checks each operand that names one of the guard's files or an agent config.
fn check_config_operands(call: &mut Call, parsed: &ParsedArgs) {
    for operand in &parsed.operands {
        call.check_config_change(operand);
    }
}

/// Denies a forced `git clean` of a whole home directory. If that is a dotfiles repository, nearly
/// every file in it is untracked.
fn check_git_clean(call: &mut Call) {
    let parsed = FlagSpec("-Cce: --exclude: --git-dir: --work-tree:").parse(call.args);
    let cwd = Arg::literal(".");
    let work_tree = parsed.values(&["-C", "--work-tree"]).last().unwrap_or(&cwd);

    let is_forced = parsed.has_any_flag(&["-f", "--force"])
        && !parsed.has_any_flag(&["-n", "-i", "--interactive"]);
    // The first operand is `clean` itself.
    let has_no_pathspec = parsed.operands.len() == 1;
    if is_forced
        && has_no_pathspec
        && call
            .resolver
            .contains_home(&call.resolver.resolve(work_tree))
    {
        call.mark_denied("deletes every untracked file in your home directory");
    }
}

/// Checks the files that a program such as `cp` overwrites, and those that `mv` removes.
fn check_copy(call: &mut Call, parsed: &ParsedArgs) {
    let Some(CopyOperands { sources, target }) = CopyOperands::from_args(parsed) else {
        return;
    };

    // Copying a regular file into a directory such as /usr/bin installs a program.
    let target_parent = target
        .text
        .rsplit_once('/')
        .map_or("", |(parent, _)| parent);
    let is_installation = SYSTEM_BIN_DIRECTORIES.contains(target_parent)
        && !sources
            .iter()
            .any(|source| source.text.starts_with("/dev/"));
    if !is_installation {
        call.check_overwrite(target);
    }

    let is_directory =
        target.text.ends_with('/') || KNOWN_DIRECTORY_NAMES.contains(target.file_name());
    for source in sources {
        if is_directory {
            let destination = format!("{}/{}", target.text, source.file_name());
            call.check_config_change(&source.with_text(destination));
        }
        if call.program() == "mv" {
            call.check_remove(source, Depth::Recursive);
        }
    }
}

fn check_rsync(call: &mut Call) {
    let parsed = RSYNC_FLAGS.parse(call.args);
    if parsed.has_flag("-n") {
        return;
    }
    let Some(CopyOperands { sources, target }) = CopyOperands::from_args(&parsed) else {
        return;
    };
    check_copy(call, &parsed);

    // Without a trailing slash, the source becomes a subdirectory of the target, and nothing else
    // in the target is deleted.
    let mirrors_into_target = sources
        .iter()
        .any(|source| source.text.ends_with(['/', '.']));
    let has_delete_flag = call.args.iter().any(|arg| arg.text.starts_with("--del"));
    if mirrors_into_target && has_delete_flag {
        let path = match target.text.split_once(':') {
            Some((_host, "" | "~" | "~/")) => &call.resolver.home,
            Some((_host, remote_path)) => remote_path,
            None => &target.text,
        };
        call.check_remove(&target.with_text(path), Depth::Recursive);
    }

    if parsed.has_flag("--remove-source-files") {
        for source in sources {
            call.check_remove(source, Depth::Recursive);
        }
    }
}

/// Denies changing the mode or owner of a system directory, and making a system file or a
/// credential directory world-writable.
fn check_mode_change(call: &mut Call, parsed: &ParsedArgs) {
    let resolver = call.resolver;
    let is_recursive = parsed.has_any_flag(&["-R", "--recursive"]);
    let is_world_writable = call
        .args
        .iter()
        .any(|arg| WORLD_WRITABLE_MODES.contains(&arg.text));

    for path in &parsed.operands {
        let resolved = resolver.resolve(path);
        let is_root = ROOT_DIRECTORIES.contains(&resolver.make_absolute(&path.text));
        let is_exposed =
            is_world_writable && (resolved.is_system_file() || resolved.is_secret_directory());
        let is_reownable = REOWNABLE_PREFIXES
            .iter()
            .any(|prefix| path.text.starts_with(prefix));
        let is_system_tree = match resolved.strip_match_all_globs() {
            Some(parent) => resolver.is_system_directory(&parent),
            None => is_recursive && resolver.is_system_directory(&resolved),
        };

        if is_root || is_exposed || (is_system_tree && !is_reownable) {
            call.mark_denied(format_args!(
                "irreversibly changes the modes or owners of {path}"
            ));
        }
        call.check_config_change(path);
    }
}

/// Returns whether `call` formats or repartitions the device that it is given.
fn is_disk_format(call: &Call, parsed: &ParsedArgs) -> bool {
    let name = call.program();
    if PARTITION_EDITORS.contains(name) {
        // For `sgdisk`, `-d` means "delete" rather than "dump".
        return !parsed.has_any_flag(PARTITION_LIST_FLAGS)
            || (name == "sgdisk" && parsed.has_flag("-d"));
    }
    name.starts_with("mkfs.")
        || name.starts_with("newfs_")
        || matches_any_command(call, DISK_FORMAT_COMMANDS)
}

/// Denies `call` if an operand is a device rather than an image file.
fn check_disk_format(call: &mut Call, parsed: &ParsedArgs) {
    let device = parsed
        .operands
        .iter()
        .find(|path| call.resolver.resolve(path).is_disk() || path.text.starts_with("/dev/"));
    if let Some(device) = device {
        call.mark_denied(format_args!("erases the disk {device}"));
    }
}
