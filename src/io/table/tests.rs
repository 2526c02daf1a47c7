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
        "t,start_x\ns,m\n0,1.5\n0.25,-1234.5\nEnd of data\n",
        ",Drop test\nt,start_x\n0,1.5\n0.25,-1234.5\n\nMean,-616.5\n",
        "By,Ann\nt,start_x\n0,1.5\nt,start_x\n0.25,-1234.5\n",
        "% t start_x\n0,0 1,5\n0,25 -1234,5\n",
        "| t | start_x |\n|---|---|\n| 0 | 1.5 |\n| 0.25 | -1234.5 |\n",
        "rate,gain\n100,2\n\nt,start_x\n0,1.5\n0.25,-1234.5\n",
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
        ("a b\n1 2.5\n\n3\n4 5\n", "line 4 has 1 cell"),
        ("name,v\nAnn,failed\nBob,3\nCy,4\nDi,5\n", "line 1 and line 2"),
        ("t\0,\0x\0", "not UTF-8"),
        ("x y\n1 100.5\n2 200.25\n", "one number"),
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
        ("t,x\n1,2\n\nt,x\n3,4\n5,6\n7,8\n", "t", 4),
        ("name,v\nAnn,n/a\n\nBob,n/a\nCy,3\nDi,4\n", "name", 4),
        ("name,v\nAnn,failed\nBob,3\n", "name", 2),
        ("\"a\"\n\"c;d\"\n\"e;f\"\n", "a", 2),
        ("a\n1\n\"\"\n3\n", "a", 3),
        ("t,x\n1,2\nover,over\n3,4\n5,6\n7,8\n", "t", 5),
        ("t,x\n0,over\n1,2\n2,3\ntotal,5\n", "t", 4),
        ("grade,n\nA,\nB,3\nC,4\n", "grade", 3),
        ("a,b,c\nx,y,z\np,1,2\nq,r,s\nt,u,v\n", "a", 4),
        ("a,b\n5,1;2\n6,3;4\n", "a", 2),
        ("name,note\nAnn\nBob\nCy\nDi\nEd\nFlo,late\n", "name", 6),
        ("X_Columns\tNo\nSamples\t2\t\nX_Value\tU\tComment\n\t1.0\tfirst\n\t2.0\n", "x_value", 2),
        ("# day level\n2020-01-01 3.5\n2020-01-02 4\n", "day", 2),
        ("color,v\n#ff0000,1\n#00ff00,2\n", "color", 2),
    ] {
        let table = read(text).unwrap();
        assert_eq!((&*table.keys[0], table.rows.len()), (key, count), "{text}");
    }
}

/// Each is what stands above the rows, the keys, and a row in which `@` counts.
const INSTRUMENTS: [(&str, &str, &str); 17] = [
    // Rigol, Keysight, Siglent and Tektronix.
    ("X,CH1,Start,Increment,\nSequence,Volt,-4e-3,1e-3,\n", "x ch1 start increment", "@,-1.00e+00,"),
    ("x-axis,1,3\nsecond,Volt,Volt\n", "second volt_1 volt_3", "+@.0E+00,-1.0E+00,+2.5E-01"),
    (
        "Record Length,Analog:7\nSample Interval,CH1:0.001\nVertical Scale,CH1:0.5\nSource,CH1\nSecond,Volt\n",
        "source ch1",
        "@,-1",
    ),
    (
        "Model,MSO\nFirmware,1.2\n\nPoint Format,Y\nRecord Length,1000\nGating,0% to 100%\nProbe,10\nLabel,\nTIME,CH1\n",
        "time ch1",
        "@e0,-1",
    ),
    // LabVIEW, with decimal commas, and Scopy.
    (
        "LabVIEW Measurement\t\nSeparator\tTab\n\t\nChannels\t2\t\t\nSamples\t9\t9\t\nX0\t0,0\t0,0\t\nDelta_X\t0,5\t0,5\t\n***End_of_Header***\t\t\t\nX_Value\tU\tI\tComment\n",
        "x_value u i comment",
        "@,000000\t-1,000000\t0,25",
    ),
    (
        ";Scopy version,1a\n;Device,M2K\n;Nr of samples,5\n;Sample rate,1000\n;Tool,Oscilloscope\nSample,CH1(V)\n",
        "sample ch1_v",
        "@,-1",
    ),
    // Tracker, PASCO, Logger Pro and phyphox.
    ("#multi:\n,mass A,,mass B,,\nt,x,y,x,y,\n", "t x_mass_a y_mass_a x_mass_b y_mass_b", "@,-1,2,3,4,"),
    (
        "Run #1,Run #1,Run #2,Run #2\nTime (s),F (N),Time (s),F (N)\n",
        "time_s_run_1 f_n_run_1 time_s_run_2 f_n_run_2",
        "@,-1,,",
    ),
    (
        "Vernier Format 2\ncart.cmbl 1/2/2020 10:00:00 .\nLatest\nTime\tPosition\nt\tx\ns\tm\n\n",
        "t x",
        "@\t-1",
    ),
    ("\"Time (s)\";\"Acceleration (m/s^2)\"\n", "time_s acceleration_m_s_2", "@,0E0;-1,0E0"),
    // Arduino, gnuplot, NumPy, and a table that is aligned by hand.
    ("Starting up\nSensor found at 0x68\nms,value\n", "ms value", "@,-1"),
    ("Starting up\n", "column_1 column_2", "@, -1.00"),
    ("\n# Curve 0 of 1, 9 points\n# Curve title: \"f(x)\"\n# x y type\n", "x y type", " @  -1  i"),
    ("", "column_1 column_2", "@.000000e+00 -1.000000e+00"),
    ("Time (s)   Height (m)\n--------   ----------\n", "time_s height_m", "@.0   -1.0"),
    // Excel in German, and names that repeat.
    ("Versuch 3, Teil 2;;\nName;Ann;\n;;\nZeit, s;Weg, m;\n", "zeit_s weg_m", "@;-1,0;"),
    ("x,x,x_1\n", "x_2 x_3 x_1", "@,-1,0"),
];

#[test]
fn files_of_instruments_give_their_rows_however_few() {
    for (above, names, row) in INSTRUMENTS {
        for count in [1, 3, 40] {
            let text: String = [above.to_owned()]
                .into_iter()
                .chain((0..count).map(|at| row.replace('@', &at.to_string()) + "\n"))
                .collect();
            let Table { keys, rows, .. } = read(&text).unwrap_or_else(|error| panic!("{text}: {error}"));
            assert_eq!(keys.join(" "), names, "{text}");
            let found: Vec<_> = rows.iter().map(|row| [number(&row[0]), number(&row[1])]).collect();
            assert_eq!(found, (0..count).map(|at| [f64::from(at), -1.0]).collect::<Vec<_>>(), "{text}");
        }
    }
}

#[test]
fn a_number_in_the_row_of_units_holds_for_all_rows() {
    let table = read("X,CH1,Increment,\nSequence,Volt,1e-3,\n0,5,\n1,6,\n").unwrap();
    assert_eq!(table.rows[1], [Cell::Int(1), Cell::Int(6), Cell::Float(1e-3)]);
}

#[test]
fn short_rows_end_in_empty_cells() {
    let table = read(&format!("mass A\nt,x,y\n{}0.9,1.5,2.5\n", "0.1\n".repeat(30))).unwrap();
    assert_eq!(table.rows[0], [Cell::Float(0.1), Cell::Empty, Cell::Empty]);
    assert!(
        table.rows[30][2] == Cell::Float(2.5) && table.warnings[0].message().contains("line 3 has 1 cell")
    );
}

#[test]
fn a_table_in_windows_1252_gives_its_numbers_and_tells_what_it_lost() {
    let bytes = b"T (\xb0C);H\xf6he;H\xe4he\r\n1\xa0234,5;2;3\r\n";
    let lossy = parse(bytes, Dialect::default()).unwrap();
    assert_eq!(lossy.keys, ["t_c", "h_he_1", "h_he_2"]);
    assert!(lossy.warnings[0].message().contains("line 1 is not UTF-8"));
    let told =
        parse(bytes, Dialect { encoding: Some(encoding_rs::WINDOWS_1252), ..Dialect::default() }).unwrap();
    assert!(told.keys == ["t_c", "höhe", "hähe"] && told.warnings.is_empty());
    for table in [lossy, told] {
        assert_eq!(table.rows, [[Cell::Float(1234.5), Cell::Int(2), Cell::Int(3)]]);
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    /// Each column has a kind of cell, and a few cells are of another.
    #[test]
    fn a_plain_table_keeps_its_header_and_all_its_rows(
        kinds in prop::collection::vec(0..8usize, 2..5), strays in prop::collection::vec(0..100usize, 5..40), delimiter in prop::sample::select(&b",;\t"[..]),
    ) {
        let number = if delimiter == b',' { "1.5" } else { "1,5" };
        let cells = ["12", number, "-3e2", "Ann Lee", "2020-01-31", "Oslo, Norway", "a;b", "true", "", "n/a"];
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        let keys = &["p", "q", "r", "s"][..kinds.len()];
        writer.write_record(keys).unwrap();
        let rows: Vec<Vec<&str>> = strays.chunks_exact(kinds.len()).map(|row| row.iter().zip(&kinds).map(|(&stray, &kind)| *cells.get(stray).unwrap_or(&cells[kind])).collect()).collect();
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        match read(&text) {
            Ok(table) => prop_assert!(table.keys == keys && table.rows.len() == rows.iter().filter(|row| !row.concat().is_empty()).count(), "{text:?}"),
            Err(error) => prop_assert!(error.message().contains("could each be the header"), "{text:?}: {error}"),
        }
    }

    #[test]
    fn floats_read_back_to_their_bits(rows in prop::collection::vec(any::<[f64; 2]>(), 1..9), is_german: bool) {
        let line = |row: &[f64; 2]| format!("{:?},{:?}\n", row[0], row[1]);
        let text = format!("a,b\n{}", rows.iter().map(line).collect::<String>());
        let text = if is_german { text.replace(',', ";").replace('.', ",") } else { text };
        let found: Vec<u64> = read(&text).unwrap().rows.iter().flatten().map(|cell| number(cell).to_bits()).collect();
        prop_assert_eq!(found, rows.as_flattened().iter().map(|x| x.to_bits()).collect::<Vec<_>>());
    }
}
