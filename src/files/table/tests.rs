use proptest::prelude::*;

use super::*;

fn read(text: &str) -> Result<Table> {
    parse(text.as_bytes(), Dialect::default())
}

fn number(cell: &Cell) -> f64 {
    match *cell {
        Cell::Int(n) => n as f64,
        Cell::Float(x) => x,
        _ => f64::NAN,
    }
}

#[test]
fn one_table_reads_alike_however_it_is_saved() {
    let plain = "t,start_x\n0,1.5\n0.25,-1234.5\n";
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        plain,
        "\u{feff}t,start_x\r\n0,1.5\r\n0.25,-1234.5",
        "t;start_x\n0;1,5\n0,25;-1.234,5\n",
        "sep=;\n T ; Start X \n\n0;1,5\n;\n0,25;−1\u{a0}234,5\n",
        "Run 7, second try\n\nt\tstart_x\n0\t1.5\n.25\t-1.2345e3\n",
        "Results,\nBy,Ann\nRate,100\n\nt,start_x,\n0,1.5,\n0.25,\"-1,234.5\",\n,,\n",
        "t,start_x\n(s),(m)\n0,1.5\n0.25,-1234.5\n",
        "t,start_x\n# seconds, metres\n0,1.5\n\n# run 2, later\n0.25,-1234.5\n",
        "# t start_x\n0.0   1.5\n# again\n0.25 -1234.5\n",
        "\"t\", \"start_x\"\n0, \"1.5\"\n# a note\n0.25, -1234.5\n",
    ];
    for bytes in texts.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        let text = String::from_utf8_lossy(bytes);
        let Table { keys, rows, .. } =
            parse(bytes, Dialect::default()).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(keys, ["t", "start_x"], "{text}");
        assert_eq!(
            rows.iter().flatten().map(number).collect::<Vec<_>>(),
            [0.0, 1.5, 0.25, -1234.5],
            "{text}"
        );
    }
}

#[test]
fn what_is_ambiguous_or_broken_is_refused_with_its_cause() {
    for (text, words) in [
        ("a;b\n1,5;1.234\n", "line 2: `1.234` may have"),
        ("a\tb\n1,234\t7\n", "line 2: `1,234` may have"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "decimal comma"),
        ("x\n1,5\n2,5\n", "decimal comma"),
        ("a,b\n1,2\n\n3\n4,5\n", "line 4 has 1 cell"),
        ("1,2\n3,4\n", "no header"),
        ("t,x\ns,m\n1,2\n3,4\n", "line 1 and line 2"),
        ("x y\n1 100.5\n2 200.25\n", "one number"),
        ("x,x\n1,2\n", "two columns"),
        ("a,b\n1,\"2\n3,4\n", "quote"),
        (" \n", "empty"),
    ] {
        let error = read(text).err().unwrap_or_else(|| panic!("{text} was read")).summary();
        assert!(error.contains(words), "{text}: {error}");
    }
}

#[test]
fn names_that_differ_only_in_case_stay_apart_and_stray_text_is_warned_of() {
    let table = read("t,T,Who\n0,n/a,Nan\n1,300,'007\n2,301,Bob\n3,,Cy\n").unwrap();
    assert_eq!(table.keys, ["t", "T", "who"]);
    assert_eq!(
        [&table.rows[0][2], &table.rows[1][2]],
        [&Cell::Text("Nan".into()), &Cell::Text("007".into())]
    );
    assert!(table.rows[3][1] == Cell::Empty && table.warnings[0].message().contains("line 2: `n/a`"));
}

#[test]
fn no_row_is_lost_to_the_search_for_the_header() {
    for (text, key, count) in [
        ("t,x\n1,2\n\nt,x\n3,4\n5,6\n7,8\n", "t", 5),
        ("name,v\nAnn,n/a\n\nBob,n/a\nCy,3\nDi,4\n", "name", 4),
        ("name,v\nAnn,failed\nBob,3\n", "name", 2),
        ("\"a\"\n\"c;d\"\n\"e;f\"\n", "a", 2),
        ("a\n1\n\"\"\n3\n", "a", 3),
        ("color,v\n#ff0000,1\n#00ff00,2\n", "color", 2),
    ] {
        let table = read(text).unwrap();
        assert_eq!((&*table.keys[0], table.rows.len()), (key, count), "{text}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn floats_read_back_to_their_bits(rows in prop::collection::vec(any::<[f64; 2]>(), 1..9), is_german: bool) {
        let line = |row: &[f64; 2]| format!("{:?},{:?}\n", row[0], row[1]);
        let text = format!("a,b\n{}", rows.iter().map(line).collect::<String>());
        let text = if is_german { text.replace(',', ";").replace('.', ",") } else { text };
        let found: Vec<u64> = read(&text).unwrap().rows.iter().flatten().map(|cell| number(cell).to_bits()).collect();
        prop_assert_eq!(found, rows.as_flattened().iter().map(|x| x.to_bits()).collect::<Vec<_>>());
    }
}
