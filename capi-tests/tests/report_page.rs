//! The page of `papirus report`, as Chromium builds and lays it out.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use capi_tests::{Run, root, scratch, tool};
use serde_json::{Value, json};

const HOSTILE: &str =
    "</title></svg>\"'><img src=x onerror=alert(1)><script>alert(2)</script>&amp;";

/// Loads the page in a frame of the given width, and gives the value of `expression` in it.
fn evaluate(dir: &Path, width: u32, scheme: &str, expression: &str) -> Value {
    let probe = format!(
        r#"<!DOCTYPE html><pre></pre>
        <iframe src="page.html" width="{width}" height="800" style="color-scheme: {scheme}"></iframe>
        <script>
        onload = () => {{
            const page = frames[0].document, all = query => [...page.querySelectorAll(query)];
            const texts = query => all(query).map(node => node.textContent);
            const width = node => node.getBoundingClientRect().width;
            const value = JSON.stringify({expression});
            document.querySelector("pre").textContent = [...new TextEncoder().encode(value)].join();
        }};
        </script>"#
    );
    fs::write(dir.join("probe.html"), probe).unwrap();
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
                 --disable-background-networking --disable-component-update \
                 --allow-file-access-from-files --user-data-dir=profile --dump-dom";
    // Chromium refuses to start as root with its sandbox on.
    let is_root = fs::metadata("/proc/self").unwrap().uid() == 0;
    let browser =
        Run::new("chromium").args(flags.split(' ')).args(is_root.then_some("--no-sandbox"));
    let address = format!("file://{}/probe.html", dir.display());
    let output = browser.arg(address).env("HOME", dir).dir(dir).ok();
    let bytes = output.stdout.split_once("<pre>").and_then(|(_, rest)| rest.split_once("</pre>"));
    let bytes =
        bytes.unwrap().0.split(',').map(|byte| byte.parse().unwrap_or_else(|_| panic!("{output}")));
    serde_json::from_slice(&Vec::<u8>::from_iter(bytes)).unwrap()
}

#[test]
fn every_kind_of_result_is_plotted_and_hostile_names_stay_text() {
    let (dir, samples) = (scratch(), root().join("capi-tests/samples"));
    let quoted = Value::from(HOSTILE).to_string();
    fs::create_dir(dir.path().join("<b>run")).unwrap();
    for (name, victim) in [
        ("papi_hl_output/rank_000000.json", "\"halo exchange\""),
        ("stat.json", "\"page-faults\""),
        ("topdown.json", "\"sh\""),
        ("flops.json", "\"node1\""),
        ("monitor.json", "\"ipc\""),
        ("validate.json", "\"integer loop\""),
    ] {
        let text = fs::read_to_string(samples.join(name)).unwrap();
        assert!(text.contains(victim), "{name}");
        let copy = dir.path().join("<b>run").join(Path::new(name).file_name().unwrap());
        fs::write(copy, text.replace(victim, &quoted)).unwrap();
    }
    tool("papirus").args(["report", "<b>run", "-o", "page.html"]).dir(&dir).ok();

    let expression = r##"({
        sections: texts("h2").map(title => title.split(" ")[0]),
        injected: all("img, script, b, [onerror], [src], link, [href]:not([href^='#'])").length,
        regions: texts("#result-0 .scroll[aria-label=Regions] tbody th").sort(),
        spoken: all("#result-0 svg").map(svg => svg.getAttribute("aria-label")),
        unlabelled: all("svg:not([aria-label]):not([aria-hidden])").length,
        backend: all("#result-0 svg[aria-label^='solve'] .backend_bound")
            .map(part => Math.round(100 * width(part) / width(part.parentNode))),
        lines: all("path.series").map(path => path.getTotalLength() > 100),
        dots: all(".dot").map(dot => Math.sign(Math.round(
            dot.cx.baseVal.value - width(dot.parentNode) / 2))),
        aligned: all("#result-0 .scroll[aria-label=Regions] td")
            .every(cell => getComputedStyle(cell).textAlign == "right"),
        overflows: page.documentElement.scrollWidth > frames[0].innerWidth,
        colours: ["color", "backgroundColor"].map(what => getComputedStyle(page.body)[what]
            .match(/\d+/g).slice(0, 3).reduce((sum, part) => sum + part / 3, 0) > 128),
    })"##;
    for (width, scheme, colours) in [(1100, "light", [false, true]), (380, "dark", [true, false])] {
        let page = evaluate(dir.path(), width, scheme, expression);
        let sections = ["Regions", "FLOPs", "Monitor", "Counts", "Top-down", "Validation"];
        assert_eq!(page["sections"], json!(sections));
        assert_eq!([&page["injected"], &page["unlabelled"]], [0, 0]);
        assert_eq!(page["regions"], json!([HOSTILE, "setup", "solve"]));
        let spoken = page["spoken"].as_array().unwrap();
        let shares = format!("{HOSTILE}: Retiring 70.");
        assert!(spoken.iter().any(|label| label.as_str().unwrap().starts_with(&shares)), "{page}");
        assert_eq!(page["backend"], json!([65]));
        assert_eq!(page["lines"], json!([true, true, true]));
        assert_eq!(page["dots"], json!([0, 0, 0, 1, 1, 1]));
        assert_eq!([&page["aligned"], &page["overflows"]], [true, false]);
        assert_eq!(page["colours"], json!(colours), "whether text and page are light");
    }
}

#[test]
fn a_long_monitor_keeps_a_small_page_and_a_gap_stays_a_gap() {
    let sample = fs::read_to_string(root().join("capi-tests/samples/monitor.json")).unwrap();
    let mut text = sample.lines().next().unwrap().to_owned();
    for second in 1..=20_000 {
        let gflops = (!(8000..9000).contains(&second)).then_some(second % 700);
        let row =
            json!({"seconds": second, "total": [50, gflops, 1], "cpus": [], "coverage": [1, 1, 1]});
        text += &format!("\n{row}");
    }
    let dir = scratch();
    fs::write(dir.path().join("long.json"), text).unwrap();
    let page = tool("papirus").args(["report", "long.json", "--html"]).dir(&dir).ok().stdout;
    assert!(page.len() < 50_000, "{}", page.len());
    let paths = page.split(" d=\"").skip(1).map(|rest| rest.split('"').next().unwrap());
    assert_eq!(Vec::from_iter(paths.map(|path| path.matches('M').count())), [1, 2, 1]);
}

/// A job in which `slow` takes twice as long in "solve" as the other ranks.
fn write_job(dir: &Path, ranks: u32, slow: u32) {
    let sample = root().join("capi-tests/samples/format-2/papi_hl_output/rank_000000.json");
    let mut report: Value = serde_json::from_slice(&fs::read(sample).unwrap()).unwrap();
    for rank in 0..ranks {
        for (key, value) in [("rank", rank), ("ranks", ranks), ("pid", rank + 1)] {
            report["papirus"][key] = value.into();
        }
        let threads = report["threads"].as_object_mut().unwrap().values_mut();
        for total in threads.flat_map(|thread| thread["totals"].as_array_mut().unwrap()) {
            let factor = if total["name"] == "solve" { 30 } else { 10 }
                * if total["name"] == "solve" && rank == slow { 2 } else { 1 };
            total["real_time_nsec"] = (factor * (1_000_000 + rank % 7 * 100)).into();
        }
        // A report's other parts must precede its threads, as they do in the alphabet.
        fs::write(dir.join(format!("rank_{rank:06}.json")), report.to_string()).unwrap();
    }
}

#[test]
fn the_slow_rank_stands_out_among_four_and_among_a_thousand() {
    for (ranks, slow, columns) in [(4, 2, 4), (1000, 713, 125)] {
        let dir = scratch();
        write_job(dir.path(), ranks, slow);
        tool("papirus").args(["report", ".", "-o", "page.html"]).dir(&dir).ok();
        assert!(fs::metadata(dir.path().join("page.html")).unwrap().len() < 100_000);
        let expression = r#"({
            cells: all(".heat svg[role=img]").map(row => row.querySelectorAll(".cell").length),
            narrowest: Math.min(...all(".cell").map(width)),
            hot: all(".cell:not(.shade0)").map(cell => [cell.textContent, Math.floor(
                100 * (cell.x.baseVal.value + width(cell) / 2) / width(cell.parentNode))]),
            colours: new Set(all(".cell").map(cell => getComputedStyle(cell).fill)).size,
            bars: all(".bar").map(width),
            slowest: texts("[aria-label='Who is slow'] tbody tr:first-child td")[1],
            overflows: page.documentElement.scrollWidth > frames[0].innerWidth,
        })"#;
        let page = evaluate(dir.path(), 1100, "light", expression);
        assert_eq!(page["cells"], json!(vec![columns; 3]));
        let name = format!("rank {slow} on node1");
        assert_eq!(page["hot"], json!([[format!("{name}: +100%"), (100 * slow + 50) / ranks]]));
        assert_eq!(
            [&page["colours"], &page["slowest"], &page["overflows"]],
            [&json!(2), &json!(name), &json!(false)]
        );
        let bars = Vec::from_iter(page["bars"].as_array().unwrap().iter().map(Value::as_f64));
        assert!(
            page["narrowest"].as_f64() > Some(4.0) && bars.is_sorted_by(|a, b| a >= b),
            "{page}"
        );
    }
}

#[test]
fn top_down_over_time_is_one_stacked_plot() {
    let dir = scratch();
    let sample = root().join("capi-tests/samples/format-2/monitor.jsonl");
    tool("papirus").arg("report").arg(sample).args(["-o", "page.html"]).dir(&dir).ok();
    let expression = r#"({
        charts: all("svg.chart").length,
        heights: all(".layer").map(layer => Math.round(layer.getBBox().height / 15)),
    })"#;
    // The sample's load retires 20% and is 60% backend bound throughout.
    assert_eq!(
        evaluate(dir.path(), 1100, "light", expression),
        json!({"charts": 1, "heights": [2, 1, 1, 6]})
    );
}
