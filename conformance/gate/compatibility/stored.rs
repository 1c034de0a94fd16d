//! Each sample's home is put to use, format by format.

use super::{machine::Machine, samples};

const PASS: &str = "#!/bin/sh\necho pass # MARK\n";

fn each() -> impl Iterator<Item = Machine> {
    samples().into_iter().filter_map(|sample| Machine::with(&sample))
}

#[test]
fn receipts_verify_and_their_chain_goes_on() {
    for machine in each() {
        machine.does(
            "for id in $(arbitraitor receipt list | cut -c1-25); do arbitraitor explain $id; done",
        );
        machine
            .does("as member arbitraitor explain ~/kept/abridged.json")
            .says("The line is marked");

        let machine = machine.after("10 years");
        let count = machine.does("wc -l <kept/receipts.jsonl").json();
        let listed = machine.does("arbitraitor receipt list --json");
        assert_eq!(count, listed.json().as_array().unwrap().len());
        assert_eq!(listed.stderr, "");
        machine.does(&format!(
            "arbitraitor receipt verify kept/receipt.json --key kept/signing.pub
             arbitraitor receipt verify kept/receipts.jsonl --key kept/signing.pub --through {count}
             arbitraitor receipt export | cmp - kept/receipts.jsonl
             arbitraitor receipt export kept/receipt.json | cmp - kept/statement.json
             arbitraitor store hold $(digest site/pass.sh) --reason later
             arbitraitor receipt verify --all --through $(({count} + 1))"
        ));
    }
}

#[test]
fn installs_are_undone_to_the_byte() {
    for machine in each() {
        let machine = machine.after("10 years");
        machine
            .does("cat notes.txt app/web.yaml; .tool/current")
            .prints("theirs\nport: 3001\ntool 1.0\n");
        machine
            .does("echo '# mine, later' >>.bashrc; arbitraitor undo tool; arbitraitor undo port");
        machine
            .does("test ! -e .tool; cat notes.txt .bashrc app/web.yaml; arbitraitor list --json")
            .prints("mine\nalias ll=\"ls -l\"\n# mine, later\nport: 3000\n[]\n");
    }
}

#[test]
fn an_install_is_upgraded_from_its_record() {
    for machine in each() {
        machine.does("serve_site; sed -i s/1.0/2.0/ site/tool/tool.sh; asked upgrade tool");
        machine.does(".tool/current; grep -c .tool/bin .bashrc").prints("tool 2.0\n1\n");
        machine.does("arbitraitor undo tool >&2; cat notes.txt").prints("mine\n");
    }
}

#[test]
fn an_interrupted_commit_is_rolled_back() {
    for machine in each() {
        machine.does("test -e .half; ls -A | grep ^.arbitraitor-");
        machine.does("as killed arbitraitor list").says("was interrupted, and is now rolled back");
        machine
            .does(
                "ls -A | grep -e half -e ^.arbitraitor-; cat half.txt; exits 1 grep half .profile",
            )
            .prints("half.txt\nmine\n");
    }
}

#[test]
fn approvals_work_as_often_as_they_did() {
    for machine in each() {
        let execute =
            |name| machine.runs(&format!("as runner arbitraitor execute ~/kept/{name}.json"));
        execute("unused").exits(0).prints(PASS);
        execute("unused").refuses(32, "already been used");
        execute("spent").refuses(32, "already been used");
        execute("revoked").refuses(32, "revoked");
        execute("standing").exits(0).prints(PASS);
        machine
            .does("as runner arbitraitor fetch pass.sh --approval ~/kept/standing.json")
            .prints(PASS);
    }
}

#[test]
fn requests_wait_and_the_approvers_key_opens() {
    for machine in each() {
        machine.runs("as runner asked approve $(<kept/rejected.id)").exits(32).says("rejected");
        machine.does(
            "as runner asked approve ~/kept/request.json -o /tmp/approval.json
             as runner arbitraitor approvals import /tmp/approval.json
             as runner arbitraitor execute $(<kept/waiting.id)
             cmp site/waiting.sh site/pass.sh",
        );
        // No server is up, so this is from the stored change set and download.
        machine.does(
            r#"key=$(as runner arbitraitor approvals key)
               printf '[[approval.approvers]]\nname = "a"\nkey = "%s"\n' "$key" >>runner/config.toml
               as runner asked approve $(<kept/install.id)
               as runner arbitraitor execute $(<kept/install.id)
               cmp .later site/tool/tool.sh"#,
        );
    }
}

#[test]
fn exceptions_reports_and_approved_scripts_still_count() {
    for machine in each() {
        machine.does(
            "arbitraitor scan site/prompt.sh; arbitraitor allow revoke $(digest site/prompt.sh)",
        );
        machine.runs("arbitraitor scan site/prompt.sh").exits(21);
        let reported = machine.runs("arbitraitor scan site/warn.sh --json").exits(10).json();
        assert_eq!(reported["exceptions"][0]["reason"], "our own installer");
        machine.does(
            "cd package; arbitraitor pm run --tool npm -- install
             test -e dependency/ran",
        );
    }
}

#[test]
fn artifacts_are_whole_and_those_that_are_held_stay() {
    for machine in each() {
        let stored = machine.does("arbitraitor status --store --json").json();
        let store = &stored["health"]["checks"]["store"]["details"];
        let files =
            machine.does("find .arbitraitor/store/objects -type f ! -name lock | wc -l").json();
        assert_eq!((&store["objects"], &stored["health"]["overall"]), (&files, &"pass".into()));
        machine.does("as runner arbitraitor store gc; as runner arbitraitor store inspect $(digest site/pass.sh)");

        let machine = machine.after("10 years");
        machine.does("arbitraitor store gc; arbitraitor store dismiss --all");
        let left = machine.does("arbitraitor store list --json").json();
        assert_eq!(left.as_array().unwrap().len(), 1, "{left}");
        machine.does("arbitraitor store inspect $(digest site/block.sh)").says("incident 7");
        machine.does("arbitraitor store quarantine | grep $(digest site/block.sh | cut -c1-12)");
    }
}

#[test]
fn feeds_match_from_their_snapshots_and_the_service_goes_on_from_its_log() {
    for machine in each() {
        machine.does(
            "exits 31 arbitraitor scan site/listed.sh
             for listed in https://evil.invalid/a.sh pkg:npm/inert-hijacked@1.2.3 reported.invalid; do
                 exits 31 arbitraitor intel lookup $listed
             done
             exits 10 arbitraitor intel lookup www.squat.invalid
             exits 10 arbitraitor intel lookup 192.0.2.7
             arbitraitor intel lookup pkg:npm/inert-hijacked@1.2.4",
        );
        let retracted = machine.does(
            r#"serve_community
               id=$(api submitter GET feed | grep -o 'ind-[0-9a-f]*')
               api admin POST indicators/$id/retract '{"reason": "Cleaned"}'
               arbitraitor intel update community
               arbitraitor intel lookup reported.invalid
               arbitraitor intel log"#,
        );
        retracted.says("2 entries").says("Confirmed");
    }
}

#[test]
fn plugins_load_and_sets_cannot_go_back() {
    for machine in each() {
        machine.does("arbitraitor scan site/pass.sh --explain").says("kept:mark");
        let member = machine.runs("as member arbitraitor scan pass.sh --json").exits(10).json();
        assert_eq!(member["organisation_policy"], "acme v2");
        assert!(member["deciding_rule"].as_str().unwrap().starts_with("organisation:"));
        machine.does("as configured arbitraitor scan pass.sh --explain").says("kept:mark");
        machine.does(
            "serve_site; as killed arbitraitor registry add acme $site/acme --key ~/test-only.pub
                      as killed arbitraitor plugin install kept",
        );

        machine.does("cp kept/older-set/* site/acme");
        for command in [
            "arbitraitor plugin update --all",
            "as member arbitraitor policy update",
            "as configured arbitraitor scan pass.sh",
        ] {
            machine.runs(&format!("serve_site; {command}")).exits(32).says("version 2");
        }
    }
}

#[test]
fn pins_and_remembered_signers_still_bind() {
    for machine in each() {
        let tuf = "arbitraitor scan site/pass.sh --tuf-root $given/tuf/root.json --tuf-metadata";
        machine.runs(&format!("{tuf} $given/tuf/older")).exits(32).says("version");
        machine.does(&format!("{tuf} $given/tuf/newer"));
        machine.does("serve_site; arbitraitor inspect $site/pass.sh").says("minisign");
        machine.does("rm site/pass.sh.minisig; echo true | tee -a site/pass.sh >>site/warn.sh");
        machine
            .runs("serve_site; arbitraitor inspect $site/pass.sh --json")
            .exits(21)
            .says("gate:signature-gone")
            .says(&arbitraitor_core::Digest::of(PASS).to_string());
        machine.runs("serve_site; cd app; arbitraitor inspect $site/warn.sh").exits(32).says("pin");
    }
}

#[test]
fn shims_and_their_block_are_known_as_ours() {
    for machine in each() {
        machine.does("serve_site; . ./.profile; curl -fsS $site/pass.sh; exits 30 curl -s $site/block.sh").prints(PASS);
        machine.does("as killed arbitraitor list; arbitraitor wrappers uninstall; arbitraitor wrappers init sh --uninstall");
        machine
            .does("cat .profile; test ! -L .arbitraitor/shims/curl")
            .prints("alias ll=\"ls -l\"\n");
    }
}

#[test]
fn a_later_version_is_not_read_as_this_one() {
    let Some(machine) = Machine::with(samples().last().unwrap()) else { return };
    for (files, command, code) in [
        ("member/organisation/*.json", "as member arbitraitor scan pass.sh", 32),
        ("killed/journal/{swapping,copy}", "as killed arbitraitor list", 32),
        (".arbitraitor/installs/tool/record.json*", "arbitraitor undo tool", 1),
        (".arbitraitor/intel/ours/state.json", "arbitraitor scan site/pass.sh", 33),
        (".arbitraitor/installed/state.json", "arbitraitor scan site/pass.sh", 32),
        ("community/head", "arbitraitor-community admin-token --data community", 1),
    ] {
        // A record with no checksum is read, so this is not taken for damage.
        let raise = r#"s/"checksum":"[^"]*",//; s/(format_version": ?|journal |format )1/\19999/"#;
        machine.runs(&format!("sed -Ei '{raise}' {files}; {command}")).exits(code);
    }
}

#[test]
fn the_files_that_people_wrote_still_load() {
    let Some(machine) = each().next() else { return };
    machine.does(
        "cd $given/written; arbitraitor config check config.toml
         arbitraitor config check project.toml --as project
         arbitraitor policy test policy.toml",
    );
}
