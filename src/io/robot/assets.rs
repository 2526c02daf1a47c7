//! Finds and reads the files that a model names.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Locate;
use crate::error::{Error, ErrorKind, Result};
use crate::geometry::{Mesh, Outline, Vec3};
use crate::io::mesh::beside;
use crate::numerics::Monitor;

/// The meshes of one file, each with its own colour if it has one.
pub(super) type Patches = Vec<(Arc<Outline>, Option<[f64; 3]>)>;

pub(super) struct Assets<'a> {
    /// As it was given, like all paths here before they are located.
    model: &'a Path,
    packages: &'a BTreeMap<String, PathBuf>,
    pub locate: Locate<'a>,
    pub host: &'a dyn Monitor,
    /// By file, scale, and whether colours are kept apart.
    meshes: FxHashMap<(PathBuf, [u64; 3], bool), Patches>,
}

impl<'a> Assets<'a> {
    pub fn new(
        model: &'a Path,
        packages: &'a BTreeMap<String, PathBuf>,
        locate: Locate<'a>,
        host: &'a dyn Monitor,
    ) -> Self {
        Self { model, packages, locate, host, meshes: FxHashMap::default() }
    }

    /// The file that the model means by this name.
    pub fn find(&self, name: &str) -> Result<PathBuf> {
        let (name, folder) = (name.replace('\\', "/"), self.model.parent().unwrap_or(Path::new("")));
        let mut candidates = Vec::new();
        let package = ["package://", "model://"].into_iter().find_map(|scheme| name.strip_prefix(scheme));
        if let Some(whole) = package {
            let (package, rest) = whole.split_once('/').unwrap_or(("", whole));
            candidates.extend(self.packages.get(package).map(|folder| (folder.clone(), rest)));
            let depth =
                (self.locate)(self.model)?.canonicalize().map_or(1, |real| real.components().count() - 1);
            let above = (0..depth).map(|levels| folder.join("../".repeat(levels)));
            // The package's own folder may have been given another name.
            candidates.extend(
                [whole, rest].into_iter().flat_map(|tail| above.clone().map(move |folder| (folder, tail))),
            );
        } else {
            candidates.push((folder.into(), name.strip_prefix("file://").unwrap_or(&name)));
        }
        let is_file = |path: &PathBuf| (self.locate)(path).is_ok_and(|file| file.is_file());
        let exact = candidates.iter().map(|(folder, tail)| folder.join(tail)).find(is_file);
        exact
            .or_else(|| {
                candidates.iter().filter_map(|(folder, tail)| self.in_any_case(folder, tail)).find(is_file)
            })
            .ok_or_else(|| {
                let refusal = (self.locate)(&candidates[0].0.join(candidates[0].1))
                    .err()
                    .filter(|it| it.kind() == ErrorKind::Denied);
                let help = if package.is_some() {
                    "give its package's folder, as in `#{ packages: #{ name: \"folder\" } }`"
                } else {
                    "copy it to that place beside the model"
                };
                refusal.unwrap_or_else(|| {
                    Error::io("read", name.as_ref(), "there is no such file").with_help(help)
                })
            })
    }

    /// Files that were written on Windows may name others in any letter case.
    fn in_any_case(&self, folder: &Path, tail: &str) -> Option<PathBuf> {
        Path::new(tail).components().try_fold(folder.to_path_buf(), |path, part| {
            let (Component::Normal(wanted), exact) = (part, path.join(part)) else {
                return Some(path.join(part));
            };
            if (self.locate)(&exact).ok()?.exists() {
                return Some(exact);
            }
            let names = std::fs::read_dir((self.locate)(&path.join(".")).ok()?)
                .ok()?
                .flatten()
                .map(|entry| entry.file_name());
            names.filter(|name| name.eq_ignore_ascii_case(wanted)).min().map(|name| path.join(name))
        })
    }

    /// Unless it `keeps_colors`, the file is one mesh.
    pub fn mesh(&mut self, name: &str, scale: Vec3, keeps_colors: bool) -> Result<Patches> {
        let key = (self.find(name)?, <[f64; 3]>::from(scale).map(f64::to_bits), keeps_colors);
        if let Some(known) = self.meshes.get(&key) {
            return Ok(known.clone());
        }
        self.host.check_interrupt()?;
        let (file, locate) = ((self.locate)(&key.0)?, |name: &str| (self.locate)(&beside(&key.0, name)));
        let meshes = if keeps_colors {
            Mesh::read_patches(&file, &locate)?
        } else {
            vec![(Mesh::read(&file, &locate)?, None)]
        };
        let patches: Patches = meshes
            .into_iter()
            .map(|(mesh, color)| (Arc::new(Outline::Mesh(scaled(mesh, scale))), color))
            .collect();
        Ok(self.meshes.entry(key).or_insert(patches).clone())
    }
}

pub(super) fn scaled(mut mesh: Mesh, scale: Vec3) -> Mesh {
    mesh.vertices.iter_mut().for_each(|vertex| *vertex = Vec3::from(*vertex).component_mul(&scale).into());
    // A mirror would turn the faces inward.
    mesh.triangles.iter_mut().filter(|_| scale.product() < 0.0).for_each(|triangle| triangle.swap(1, 2));
    mesh
}
