//! What a script sees.

use arbitraitor_lines::{Line, Shell, View};

use crate::{NVM, SAMPLES, rehearse, text};

fn seen(real: &str, shell: Shell, installed: &[Line]) -> String {
    text(View::of(real.as_bytes(), shell, installed).text()).replace("# [arbitraitor:hidden ", "[")
}

#[test]
fn realistic_files_keep_only_paths_and_sourcing() {
    let expected = [
        "[1]\nexport PATH=\"$HOME/bin:$PATH\"\n\n[2]\n[ -f ~/.bash_aliases ] && . ~/.bash_aliases\n\
         [3]\nexport NVM_DIR=\"$HOME/.nvm\"\n",
        "[1]\n. \"$HOME/.cargo/env\"\n[2]\n",
        "[1]\npath=(~/bin $path)\n[2]\neval \"$(zoxide init zsh)\"\n\n[3]\n",
        "[1]\nfish_add_path -g ~/.local/bin\n[2]\nstarship init fish | source\n[3]\n\
         set -gx GOPATH $HOME/go\n",
    ];
    for (&(real, shell), expected) in SAMPLES.iter().zip(expected) {
        assert_eq!(seen(real, shell, &[]), expected);
    }
}

#[test]
fn harmless_lines_are_shown() {
    for line in [
        "PATH=/opt/go1.22/bin${PATH:+:${PATH}}",
        "export PATH",
        "export MANPATH='/opt/man'\r",
        "export ZSH=\"$HOME/.oh-my-zsh\"",
        "export DENO_INSTALL=\"/home/zoë/.deno\"",
        "fpath+=(~/.zfunc)",
        "source $ZSH/oh-my-zsh.sh",
        "[[ ! -f ~/.p10k.zsh ]] || source ~/.p10k.zsh",
        "eval \"$(/home/linuxbrew/.linuxbrew/bin/brew shellenv)\"",
        "eval \"$(pyenv init - bash)\"",
    ] {
        let line = format!("{line}\n");
        assert_eq!(View::of(line.as_bytes(), Shell::Zsh, &[]).text(), line.as_bytes(), "{line}");
    }
}

#[test]
fn everything_else_is_hidden() {
    for real in [
        "# a comment",
        "export EDITOR=vim",
        "export DB_HOME=hunter2",
        "export DB_HOME='$ecret/x'",
        "export DB_HOME=${DB:-hunter2}",
        "export DB_PATH=postgres://me:pw@db.invalid/x",
        "export HOOK_PATH=/services/T0123/aB3dE6gH9jK2",
        "export TOKEN_DIR=/srv/t",
        "export PATH=/a PIN=1234",
        "export PATH=/a; login me",
        "export PATH=/a&&login",
        "export PATH=$(login)/bin",
        "export PATH=\"/a #b\"",
        ". ~/.secrets",
        ". ~/login.sh hunter2",
        "eval \"$(vault login swordfish)\"",
        "\u{feff}export PATH=/a",
        "cat <<A <<\"B C\"\nPATH=/a\nA\nPATH=/b\nB C",
        "cat <<A\nx\\\nA\nPATH=/a\nA",
        "x=$(cat <<A\n)\nPATH=/a\nA\n)",
        "echo \"$(echo \")\")\nPATH=/a\n\"",
        "echo $'\\'\nPATH=/a\n'",
        "echo `\nPATH=/a\n`",
        "login \\\nPATH=/a",
        "true &&\n\n# why\nPATH=/a",
        "true |\n. /a",
        "while\nPATH=/a\ndo :; done",
        "f() (\nPATH=/a\n)",
        "function f\n{\necho }\nPATH=/a\n}",
        "if true; then\necho fi\nPATH=/a\nfi",
        "case x in\nfi) PATH=/b\nPATH=/a\n;; esac",
        "if true; then\nPATH=/a",
        "PATH=/a\nfi",
    ] {
        assert_eq!(seen(real, Shell::Bash, &[]), "[1]", "{real}");
    }
}

#[test]
fn lines_after_a_finished_construct_are_shown() {
    for before in [
        "a=()",
        "echo {0..$((1 + (2)))} $((3)) done",
        "cat <<<word",
        "echo $((1 << 2)) $# ${#a} a#'\n'",
        "[[ $a =~ ^(x|y)$ ]] && { echo if; }",
        "while read -r a; do :; done < <(if :; then :; fi)",
        "x=$(case a in a) :;; esac)",
        "function f() { :; }",
        "if true\r\nthen :\r\nfi\r",
    ] {
        let real = format!("{before}\nPATH=/a\n");
        assert_eq!(seen(&real, Shell::Bash, &[]), "[1]\nPATH=/a\n", "{before}");
    }
}

#[test]
fn a_second_run_finds_its_lines_but_not_its_secrets() {
    let block = "# tool\nif [ -d /t ]; then\n  tool start\nfi\n";
    let script = |view: &str| format!("{view}{NVM}{block}export T_TOKEN=abc123def\n");
    let (edit, result) = rehearse("alias a=CANARY\n", Shell::Bash, script);
    let installed: Vec<Line> = edit.added().cloned().collect();
    assert_eq!(seen(&result, Shell::Bash, &installed), format!("[1]\n{NVM}{block}[2]\n"));

    let extended = result.replace("  tool start\n", "  tool start\n  CANARY\n");
    assert_eq!(seen(&extended, Shell::Bash, &installed), format!("[1]\n{NVM}# tool\n[2]\n"));
}
