//! The forces of springs as formulas.

use std::array::from_fn;

use super::{Constants, Place, Springs};
use crate::error::Result;
use crate::forces::stencil::{Stencils, Task};
use crate::forces::symbols::{Arguments, Symbols, Vector, difference, known};
use crate::kernel::{Scalar, dot, norm};
use crate::ode::check_size;

/// Each end's position and velocity, and the length and its rate.
struct Measured {
    ends: [[Vector; 2]; 2],
    length: Scalar,
    rate: Scalar,
}

fn measure(places: [Place; 2], symbols: &Symbols, paths: &[[Vector; 2]]) -> Measured {
    let ends = places.map(|place| match place {
        Place::Row(row) => symbols.motion(row),
        Place::Offset(row, arm) => [difference(symbols.motion(row)[0], known(-arm)), symbols.motion(row)[1]],
        Place::Point(point) => [known(point), [Scalar::ZERO; 3]],
        Place::Path(index) => paths[index],
    });
    let [offset, velocity] = [0, 1].map(|order| difference(ends[1][order], ends[0][order]));
    Measured { ends, length: norm(&offset), rate: dot(&offset, &velocity) / norm(&offset) }
}

fn pull(
    places: [Place; 2],
    Constants { k, damping, rest }: Constants,
    line: &Measured,
    by_law: Scalar,
    symbols: &mut Symbols,
) {
    let inelastic = if damping == 0.0 { by_law } else { by_law.plus(damping * line.rate) };
    let is_elastic = inelastic.constant() == Some(0.0);
    // Without a length in it, it stays smooth where the ends meet.
    let per_length = if rest == 0.0 && is_elastic {
        k.into()
    } else {
        (k * (line.length - rest)).plus(inelastic) / line.length
    };
    let force = difference(line.ends[1][0], line.ends[0][0]).map(|part| per_length * part);
    if !is_elastic {
        symbols.add_power(|| -(inelastic * line.rate));
    }
    for ((place, [_, vel]), force) in places.into_iter().zip(line.ends).zip([force, force.map(|part| -part)])
    {
        match place {
            Place::Row(row) | Place::Offset(row, _) => symbols.add_force(row, force),
            Place::Path(_) => symbols.add_power(|| -dot(&force, &vel)),
            Place::Point(_) => {}
        }
    }
}

impl Springs {
    pub fn trace(&self, symbols: &mut Symbols, stencils: &mut Stencils) -> Result<()> {
        let mut paths = Vec::new();
        for &(path, _) in &self.paths {
            let [pos, vel] = [Task::Value, Task::Rate].map(|task| stencils[path].trace_once(task, symbols));
            paths.push([pos?, vel?].map(|parts| from_fn(|axis| parts[axis])));
        }
        for &(rows, constants) in &self.plain {
            let places = rows.map(|row| Place::Row(row as usize));
            pull(places, constants, &measure(places, symbols, &paths), Scalar::ZERO, symbols);
            check_size()?;
        }
        for (law, springs) in &self.groups {
            let lines = springs.iter().map(|it| check_size().map(|()| measure(it.ends, symbols, &paths)));
            let lines = lines.collect::<Result<Vec<_>>>()?;
            let mut tensions = Vec::new();
            if let Some(law) = *law {
                let call = |it: &Measured| Arguments { numbers: [it.length, it.rate], ..Arguments::none() };
                let mut calls = lines.iter().map(call);
                stencils[law].trace(Task::Value, symbols, &mut calls, &mut |_, _, it| tensions.extend(it))?;
            }
            tensions.resize(springs.len(), Scalar::ZERO);
            for ((spring, line), by_law) in springs.iter().zip(&lines).zip(tensions) {
                pull(spring.ends, spring.constants, line, by_law, symbols);
            }
        }
        check_size()
    }
}
