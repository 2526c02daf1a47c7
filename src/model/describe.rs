//! How errors call the parts of a model.

use super::{JointData, Model, SPIN};

impl Model {
    /// How errors call the body in this row.
    pub fn describe_row(&self, row: usize) -> String {
        let (name, id) = (self.bodies.items()[row].name(), self.bodies.ids()[row]);
        name.map_or_else(|| format!("body {}", id.number()), |name| format!("`{name}`"))
    }

    /// The same where the planes follow the bodies.
    pub fn describe_at(&self, index: usize) -> String {
        let Some(plane) = index.checked_sub(self.body_count()) else { return self.describe_row(index) };
        self.planes.items()[plane].name.as_ref().map_or("a plane".into(), |name| format!("`{name}`"))
    }

    /// "the rod on `bob` and body 3"
    pub fn describe_joint(&self, joint: &JointData) -> String {
        let rows = joint.bodies().filter_map(|id| self.bodies.find(id));
        let bodies: Vec<String> = rows.map(|row| self.describe_row(row)).collect();
        format!("the {} on {}", joint.kind.label(), bodies.join(" and "))
    }

    /// Of a compact state.
    pub fn describe_component(&self, component: usize) -> String {
        let (bodies, layout) = (self.body_count(), self.layout(self.body_count()));
        if component < layout.variables().start {
            let part = ["pos.x", "pos.y", "pos.z", "vel.x", "vel.y", "vel.z"][component / bodies];
            format!("`{part}` of {}", self.describe_row(component % bodies))
        } else if layout.variables().contains(&component) {
            "a variable".into()
        } else if layout.spins().contains(&component) {
            let place = component - layout.spins().start;
            let row = self.bodies.items().iter().position(|body| body.spin == Some((place / SPIN) as u32));
            let part = if place % SPIN < 4 { "rot" } else { "omega" };
            format!("`{part}` of {}", self.describe_row(row.unwrap_or(0)))
        } else if layout.coordinates().contains(&component) {
            "a joint's angle or offset".into()
        } else {
            "the work".into()
        }
    }
}
