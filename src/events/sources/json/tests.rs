use super::*;
use crate::ErrorKind;
use crate::events::Format;
use crate::tables::Vendor;

fn read(files: &[(&str, &str)], cpu: &str) -> Result<Vec<VendorEvent>> {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    read_directory(directory.path(), cpu)
}

fn codes(events: &[VendorEvent], vendor: Vendor) -> Vec<(&str, u64, u64)> {
    let config = |event: &VendorEvent| event.config(Format::of(vendor)).unwrap();
    events.iter().map(|event| (&*event.name, config(event)[0], config(event)[1])).collect()
}

#[test]
fn intels_layout_gives_each_kind_of_core_its_file() {
    let map = "Family-model,Version,Filename,EventType,Core Type,Native Model ID,Core Role Name\r\n\
               GenuineIntel-6-97,V1,/X/e.json,hybridcore,0x20,0x1,Atom\r\n\
               GenuineIntel-6-97,V1,/X/absent.json,metrics,,,\r\n\
               GenuineIntel-6-9,V1,/X/absent.json,core,,,\r\n";
    let file = "\u{feff}{\"Header\": {}, \"Events\": [
        {\"EventName\": \"A.b\", \"EventCode\": \"0x2A,0x2B\", \"UMask\": \"0x01\", \"CounterMask\": \"10\",
         \"Invert\": \"1\", \"MSRIndex\": \"0x1a6,0x1a7\", \"MSRValue\": \"0x10001\"},
        {\"EventName\": \"WIDE\", \"EventCode\": \"0x24\", \"UMask\": \"0x7f\", \"UMaskExt\": \"0x01\"},
        {\"EventName\": \"FIXED\", \"EventCode\": \"0x00\", \"UMask\": \"0x02\", \"Counter\": \"Fixed counter 1\"}]}";
    let events = read(&[("mapfile.csv", map), ("X/e.json", file)], "GenuineIntel-6-97-2").unwrap();
    let expected =
        [("A.B", 0x0a80_012a, 0x10001), ("WIDE", 0x100_0000_7f24, 0), ("FIXED", 0x3c, 0)];
    assert_eq!(codes(&events, Vendor::Intel), expected);
    assert!(events.iter().all(|event| event.pmu.as_deref() == Some("cpu_atom")));
}

#[test]
fn linuxs_layout_takes_the_first_pattern_that_matches() {
    let files = [
        (
            "arch/x86/mapfile.csv",
            "AuthenticAMD-25-[245][[:xdigit:]],v1,old,core\nAuthenticAMD-25-[[:xdigit:]]+,v1,new,core",
        ),
        ("arch/x86/old/a.json", r#"[{"EventName": "old", "EventCode": "0x1"}]"#),
        (
            "arch/x86/new/a.json",
            r#"[{"EventName": "new", "EventCode": "0x1a0", "UMask": "0x1e"}, {"MetricName": "m"}]"#,
        ),
        ("arch/x86/new/groups.json", r#"{"Group": "text"}"#),
        ("arch/arm64/mapfile.csv", "# MIDR\n0x00000000410fd0c0,v1,maker/core,core"),
        ("arch/arm64/common.json", r#"[{"EventName": "COMMON", "EventCode": "0x80C1"}]"#),
        ("arch/arm64/maker/core/a.json", r#"[{"ArchStdEvent": "common"}]"#),
    ];
    let of = |cpu| read(&files, cpu).unwrap();
    assert_eq!(codes(&of("AuthenticAMD-25-21-0"), Vendor::Amd), [("OLD", 1, 0)]);
    assert_eq!(codes(&of("AuthenticAMD-25-11-1"), Vendor::Amd), [("NEW", 0x1_0000_1ea0, 0)]);
    assert_eq!(codes(&of("0x00000000413fd0c1"), Vendor::Arm), [("COMMON", 0x80c1, 0)]);
    assert_eq!(of("AuthenticAMD-26-2-1"), []);
}

#[test]
fn a_bad_file_is_named_with_its_line_or_its_event() {
    let cases = [
        ("[\n{\"EventName\": \"A\",\n\"EventCode\": \"c7\"}]", "\"c7\" is no number at line 3"),
        ("[\n{\"EventName\": \"A\",,", "line 2"),
        (r#"[{"EventName": "A", "EventCod": "0xc7"}]"#, "A: it has no EventCode"),
    ];
    for (text, cause) in cases {
        let error = read(&[("core.json", text)], "GenuineIntel-6-8F-8").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadFile);
        assert!(error.text().contains("core.json") && error.text().contains(cause), "{error}");
    }
    assert!(read(&[], "").unwrap_err().text().contains("mapfile.csv or .json"));
}
