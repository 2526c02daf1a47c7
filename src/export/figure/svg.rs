//! A figure as SVG, by plotters.

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::scale::Scale;
use super::{Figure, Heat, Panel, Series, undrawn};
use crate::error::Result;
use crate::export::as_text;
use crate::export::recording::HUES;

/// plotters places things on whole pixels, so it draws so many times too large.
const FINE: u32 = 8;
const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
const INK: RGBColor = RGBColor(52, 58, 68);
const MAX_NAMES: usize = 12;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Axes<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

fn words(size: u32) -> TextStyle<'static> {
    (FONT, size * FINE).into_font().color(&INK)
}

fn shortened(text: &str, most: usize) -> String {
    as_text(text).chars().take(most).chain((text.chars().count() > most).then_some('…')).collect()
}

/// Darkened, if it is too pale to see.
fn on_white(color: [u8; 3]) -> [u8; 3] {
    let [r, g, b] = color.map(f64::from);
    let brightness = 0.3 * r + 0.59 * g + 0.11 * b;
    color.map(|part| (f64::from(part) * (190.0 / brightness).min(1.0)) as u8)
}

pub(super) fn draw(figure: &Figure) -> Result<String> {
    let (count, heading) = (figure.panels.len(), if figure.title.is_empty() { 0 } else { 30 });
    let columns = if count > 6 { 3 } else { count.clamp(1, 2) };
    let rows = count.div_ceil(columns).max(1);
    let (width, height, mut svg) =
        (figure.size[0] * columns as u32, figure.size[1] * rows as u32 + heading, String::new());
    {
        let root = SVGBackend::with_string(&mut svg, (FINE * width, FINE * height)).into_drawing_area();
        let middle = ((FINE * width / 2) as i32, (20 * FINE) as i32);
        root.fill(&WHITE).map_err(undrawn)?;
        let style = words(19).pos(Pos::new(HPos::Center, VPos::Center));
        root.draw_text(&as_text(&figure.title), &style, middle).map_err(undrawn)?;
        let areas = root.margin(heading * FINE, 0, 0, 0).split_evenly((rows, columns));
        for (panel, area) in figure.panels.iter().zip(&areas) {
            match &panel.heat {
                Some(heat) => draw_heat(panel, heat, area)?,
                None => draw_series(panel, area)?,
            }
        }
        root.present().map_err(undrawn)?;
    }
    let body = svg.split_once('>').map_or("", |parts| parts.1);
    let body = body.replace("<rect ", "<rect shape-rendering=\"crispEdges\" ");
    let (wide, high) = (FINE * width, FINE * height);
    Ok(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {wide} {high}" stroke-linejoin="round">{body}"#
    ))
}

/// The room that the labels take to the left and below, and the margin all round.
const ROOM: [u32; 3] = [68, 44, 24];

fn inner_size(area: &Area, left: u32) -> [f64; 2] {
    let (width, height) = area.dim_in_pixel();
    [(width, left), (height, ROOM[1])]
        .map(|(side, room)| f64::from((side / FINE).saturating_sub(room + 2 * ROOM[2]).max(1)))
}

fn widest_label(scale: Scale) -> u32 {
    let step = 10f64.powf((scale.span() / 4.0).log10().floor());
    let places =
        (0..=8).map(|part| ((scale.range[0] + scale.span() * f64::from(part) / 8.0) / step).round() * step);
    places.map(|place| 7 * scale.label(place).len() as u32).max().unwrap_or(0)
}

fn draw_axes<'a, 'b>(
    area: &'a Area<'b>,
    [x, y]: [Scale; 2],
    labels: &[String; 2],
    left: u32,
) -> Result<Axes<'a, 'b>> {
    let mut builder = ChartBuilder::on(area);
    builder.margin(ROOM[2] * FINE).y_label_area_size(left * FINE).x_label_area_size(ROOM[1] * FINE);
    let mut axes =
        builder.build_cartesian_2d(x.range[0]..x.range[1], y.range[0]..y.range[1]).map_err(undrawn)?;
    let [width, height] = inner_size(area, left);
    axes.configure_mesh()
        .x_labels(x.ticks(width, f64::from(widest_label(x) + 18).max(42.0)))
        .y_labels(y.ticks(height, 32.0))
        .x_label_formatter(&|&place| x.label(place))
        .y_label_formatter(&|&place| y.label(place))
        .max_light_lines(0)
        .bold_line_style(RGBColor(230, 232, 236).stroke_width(FINE))
        .axis_style(RGBColor(150, 156, 166).stroke_width(FINE))
        .set_all_tick_mark_size(4 * FINE)
        .label_style(words(14))
        .axis_desc_style(words(16))
        .x_desc(shortened(&labels[0], width as usize / 7))
        .y_desc(shortened(&labels[1], height as usize / 7))
        .draw()
        .map_err(undrawn)?;
    Ok(axes)
}

/// Of a long line it keeps the extremes of each stretch.
fn thinned(points: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let extremes = |stretch: &[(f64, f64)]| {
        let by = |read: fn(&(f64, f64)) -> f64| {
            (0..stretch.len()).max_by(|&a, &b| read(&stretch[a]).total_cmp(&read(&stretch[b]))).unwrap_or(0)
        };
        let mut kept = vec![by(|it| it.0), by(|it| -it.0), by(|it| it.1), by(|it| -it.1)];
        kept.sort_unstable();
        kept.dedup();
        kept.into_iter().map(|index| stretch[index]).collect::<Vec<_>>()
    };
    points.chunks(1 + points.len() / 8000).flat_map(extremes).collect()
}

fn draw_series(panel: &Panel, area: &Area) -> Result<()> {
    let left = (widest_label(panel.scales(1.5)[1]) + 30).max(ROOM[0] - 16);
    let [width, height] = inner_size(area, left);
    let scales = panel.scales(width / height);
    let mut axes = draw_axes(area, scales, &panel.labels, left)?;
    let mut names = 0;
    for (index, series @ Series { name, points, color, has_line, has_dots, size, .. }) in
        panel.series.iter().enumerate()
    {
        let [r, g, b] = on_white(color.unwrap_or(HUES[index % HUES.len()]));
        let color = RGBColor(r, g, b);
        let places: Vec<_> = points.iter().map(|&[x, y]| (scales[0].place(x), scales[1].place(y))).collect();
        let sized =
            |is_meant: bool| size.filter(|_| is_meant).map(|pixels| (pixels * f64::from(FINE)).ceil() as u32);
        let usual = if panel.series.len() > MAX_NAMES { FINE } else { FINE * 7 / 4 };
        let (stroke, radius) =
            (color.stroke_width(sized(!has_dots).unwrap_or(usual)), sized(*has_dots).unwrap_or(3 * FINE));
        let (cap, mut bars) = (3.0 * scales[0].span() / width, Vec::new());
        for [[x, low], [_, high]] in series.bars() {
            // On a logarithmic axis, a bar that reaches below 0 ends at the frame.
            let (x, low, high) =
                (scales[0].place(x), scales[1].place(low).max(scales[1].range[0]), scales[1].place(high));
            let strokes =
                [[(x, low), (x, high)], [(x - cap, low), (x + cap, low)], [(x - cap, high), (x + cap, high)]];
            bars.extend(strokes.into_iter().filter(|_| (x + low + high).is_finite()));
        }
        axes.draw_series(bars.into_iter().map(|ends| PathElement::new(ends, color.stroke_width(FINE))))
            .map_err(undrawn)?;
        let runs: Vec<_> = places.split(|(x, y)| !(x + y).is_finite()).map(thinned).collect();
        // A line within a pixel or two would not show.
        let is_near = |a: &(f64, f64), b: &(f64, f64)| {
            ((a.0 - b.0) / scales[0].span() * width).hypot((a.1 - b.1) / scales[1].span() * height) < 2.0
        };
        let is_dotted = |run: &&Vec<(f64, f64)>| *has_dots || run.iter().all(|place| is_near(place, &run[0]));
        let dotted = runs.iter().filter(is_dotted);
        let dots = dotted.flat_map(|run| if *has_dots { &run[..] } else { &run[..run.len().min(1)] });
        axes.draw_series(dots.map(|&place| Circle::new(place, radius, color.filled()))).map_err(undrawn)?;
        let lines = runs.into_iter().filter(|run| *has_line && run.len() > 1);
        let drawn = axes.draw_series(lines.map(|run| PathElement::new(run, stroke))).map_err(undrawn)?;
        if !name.is_empty() && names < MAX_NAMES {
            drawn.label(shortened(name, 40)).legend(move |(x, y)| {
                PathElement::new([(x, y), (x + 16 * FINE as i32, y)], color.stroke_width(3 * FINE))
            });
            names += 1;
        }
    }
    if names == 0 {
        return Ok(());
    }
    let crowd = |corner: [f64; 2]| {
        let is_near = |point: &&[f64; 2]| {
            (scales[0].share(point[0]) - corner[0]).abs() < 0.3
                && (scales[1].share(point[1]) - corner[1]).abs() < 0.1 + 0.07 * names as f64
        };
        panel.points().filter(is_near).count()
    };
    let corners = [
        ([1.0, 1.0], SeriesLabelPosition::UpperRight),
        ([0.0, 1.0], SeriesLabelPosition::UpperLeft),
        ([1.0, 0.0], SeriesLabelPosition::LowerRight),
        ([0.0, 0.0], SeriesLabelPosition::LowerLeft),
    ];
    let emptiest = corners.into_iter().min_by_key(|corner| crowd(corner.0));
    let mut legend = axes.configure_series_labels();
    legend
        .position(emptiest.map_or(SeriesLabelPosition::UpperRight, |corner| corner.1))
        .label_font(words(14))
        .legend_area_size(22 * FINE)
        .margin(8 * FINE)
        .background_style(WHITE.mix(0.85))
        .draw()
        .map_err(undrawn)
}

fn draw_heat(panel: &Panel, heat: &Heat, area: &Area) -> Result<()> {
    const CELLS: u32 = 96;
    const BAR: u32 = 110;
    let (scales, values) =
        (panel.scales(1.0), Scale::over(heat.values.iter().flatten().copied(), false, 0.0));
    let paint = |share: f64| ViridisRGB::get_color(share.clamp(0.0, 1.0)).filled();
    // The map keeps the domain's shape, within reason.
    let [width, height] = inner_size(area, ROOM[0] + BAR);
    let aspect =
        ((heat.ranges[0][1] - heat.ranges[0][0]) / (heat.ranges[1][1] - heat.ranges[1][0])).clamp(0.25, 4.0);
    let [across, up] =
        [width - height * aspect, height - width / aspect].map(|spare| spare.max(0.0) as u32 * FINE / 2);
    let area = area.margin(up, up, across, across);
    let (map, bar) = area.split_horizontally(area.dim_in_pixel().0.saturating_sub(BAR * FINE));

    let place = |scale: Scale, cell: u32| scale.range[0] + scale.span() * f64::from(cell) / f64::from(CELLS);
    let middle = |cell: u32| (f64::from(cell) + 0.5) / f64::from(CELLS);
    let cells = (0..CELLS * CELLS).map(|index| {
        let (i, j) = (index / CELLS, index % CELLS);
        let corners = [0, 1].map(|far| (place(scales[0], i + far), place(scales[1], j + far)));
        Rectangle::new(corners, paint(values.share(heat.at([middle(i), middle(j)]))))
    });
    draw_axes(&map, scales, &panel.labels, ROOM[0])?.draw_series(cells).map_err(undrawn)?;

    let mut builder = ChartBuilder::on(&bar);
    builder
        .margin_top(ROOM[2] * FINE)
        .margin_bottom((ROOM[1] + ROOM[2]) * FINE)
        .right_y_label_area_size((BAR - 16) * FINE);
    let mut key = builder.build_cartesian_2d(0.0..1.0, values.range[0]..values.range[1]).map_err(undrawn)?;
    key.configure_mesh()
        .disable_mesh()
        .y_labels(7)
        .y_label_formatter(&|&place| values.label(place))
        .set_all_tick_mark_size(4 * FINE)
        .label_style(words(14))
        .draw()
        .map_err(undrawn)?;
    let steps = (0..CELLS).map(|cell| {
        Rectangle::new([(0.0, place(values, cell)), (1.0, place(values, cell + 1))], paint(middle(cell)))
    });
    key.draw_series(steps).map(drop).map_err(undrawn)
}
