//! JSON: one document with all frames, or a frame a line. What is not finite is written as `null`.

use serde::ser::{Error as _, SerializeSeq};
use serde::{Serialize, Serializer};

use super::{FrameWriter, Target, label, quaternion};
use crate::error::{Error, Result};
use crate::world::{Frame, Reading, World};

#[derive(Serialize)]
struct FrameRecord<'a> {
    time: f64,
    energy: f64,
    #[serde(serialize_with = "bodies")]
    bodies: &'a World,
    #[serde(serialize_with = "probes")]
    probes: &'a [(String, Reading)],
}

#[derive(Serialize)]
struct BodyRecord {
    name: String,
    pos: [f64; 3],
    vel: [f64; 3],
    rot: [f64; 4],
    omega: [f64; 3],
}

fn bodies<S: Serializer>(world: &&World, serializer: S) -> Result<S::Ok, S::Error> {
    let record = |id| -> Result<_> {
        Ok(BodyRecord {
            name: label(world, id)?,
            pos: world.position(id)?.into(),
            vel: world.velocity(id)?.into(),
            rot: quaternion(world, id)?,
            omega: world.angular_velocity(id)?.into(),
        })
    };
    let mut list = serializer.serialize_seq(None)?;
    world.bodies().try_for_each(|id| list.serialize_element(&record(id).map_err(S::Error::custom)?))?;
    list.end()
}

fn probes<S: Serializer>(probes: &&[(String, Reading)], serializer: S) -> Result<S::Ok, S::Error> {
    let value = |reading: Reading| match reading {
        Reading::Number(x) => serde_json::Value::from(x),
        Reading::Vector(parts) => parts.into(),
    };
    serializer.collect_map(probes.iter().map(|(name, reading)| (name, value(*reading))))
}

pub(super) struct JsonWriter {
    target: Target,
    is_lines: bool,
}

impl JsonWriter {
    pub fn new(target: Target, is_lines: bool) -> Self {
        Self { target, is_lines }
    }
}

impl FrameWriter for JsonWriter {
    fn write(&mut self, frame: &Frame) -> Result<()> {
        // The whole frame is made first, so that a failure leaves no half of one.
        let record = FrameRecord {
            time: frame.world.time(),
            energy: frame.world.energy_to_show()?,
            bodies: frame.world,
            probes: frame.probes,
        };
        let text = serde_json::to_vec(&record)
            .map_err(|cause| Error::invalid(format!("cannot write JSON: {cause}")))?;
        let (before, after) = match (self.is_lines, self.target.is_started()) {
            (true, _) => ("", "\n"),
            (false, false) => ("{\"format\": 1, \"frames\": [\n", ""),
            (false, true) => (",\n", ""),
        };
        [before.as_bytes(), &text, after.as_bytes()].into_iter().try_for_each(|part| self.target.write(part))
    }

    fn finish(&mut self) -> Result<()> {
        if self.target.is_started() && !self.is_lines {
            self.target.write(b"\n]}\n")?;
        }
        self.target.finish()
    }
}
