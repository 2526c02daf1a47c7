//! Adds the model in a URDF or MJCF file to a world.

mod bodies;
mod joints;
mod plan;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::World;
use crate::check::finite_vector;
use crate::error::Result;
use crate::geometry::{Pose, Quat, Vec3, parts_of, unit_rotation};
use crate::io::robot::{Description, Locate};
use crate::model::{BodyId, JointId};
use plan::Plan;

/// How [`World::load_model`] places a model.
#[derive(Clone, Debug, Default)]
pub struct ModelOptions {
    /// Where the file's origin goes.
    pub pos: Vec3,
    /// How its axes are turned.
    pub rot: Quat,
    /// Whether its root is held. Unless this is given, that of a URDF is, and an MJCF file says so itself.
    pub fixed: Option<bool>,
    /// Whether its links hit each other. Unless this is given, those of a URDF don't, and an MJCF file says so itself.
    pub self_collide: Option<bool>,
    /// The folder of each package that `package://` names. Others are looked for in the folders above the file.
    pub packages: BTreeMap<String, PathBuf>,
}

/// The parts of a model, by their names in its file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadedModel {
    /// Each link's body, and the link's origin in the body's axes. Links that are fixed to each other share a body.
    pub links: BTreeMap<String, (BodyId, Vec3)>,
    /// The hinges, sliders and ball joints, and the tendons and equalities that have names.
    pub joints: BTreeMap<String, JointId>,
    /// For [`World::set_joint_control`]. One without a name has that of what it drives.
    pub actuators: BTreeMap<String, JointId>,
}

impl World {
    /// Adds the model in a URDF or MJCF file. An MJCF file sets the gravity too. A failure changes nothing.
    pub fn load_model(&mut self, path: impl AsRef<Path>, options: &ModelOptions) -> Result<LoadedModel> {
        self.as_one_call(|world| world.load_model_with(path.as_ref(), options, &|path| Ok(path.into())))
    }

    pub(crate) fn load_model_with(
        &mut self,
        path: &Path,
        options: &ModelOptions,
        locate: Locate,
    ) -> Result<LoadedModel> {
        let origin =
            Pose::new(finite_vector("pos", options.pos)?, unit_rotation("rot", parts_of(&options.rot))?);
        let description = Description::read(path, &options.packages, locate, &*self.host)?;
        let plan = Plan::new(description, origin, options.fixed, &*self.host)?;
        self.apply_removals();
        let before = self.content.clone();
        self.add_plan(&plan, options.self_collide).inspect_err(|_| *self.edit() = before)
    }

    fn add_plan(&mut self, plan: &Plan, self_collide: Option<bool>) -> Result<LoadedModel> {
        plan.description.gravity.map(|gravity| self.set_gravity(gravity)).transpose()?;
        let bodies = self.add_bodies_of(plan, self_collide)?;
        let mut loaded = LoadedModel::default();
        for (place, link) in plan.description.links.iter().enumerate() {
            if let Some((name, owner)) = link.name.as_ref().zip(plan.holder_of_origin(place)) {
                let local = plan.body_pose(owner, &plan.start).local(plan.start.poses[place].pos);
                loaded.links.extend(bodies[owner].map(|body| (name.clone(), (body, local))));
            }
        }
        self.add_joints_of(plan, &bodies, &mut loaded).map(|()| loaded)
    }
}

/// The name, or if that is taken the first of `name_2`, `name_3` and so on that is not.
fn unused_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|count| format!("{name}_{count}")));
    names.find(|name| !is_taken(name)).expect("there is no end of names")
}
