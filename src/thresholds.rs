//! Every size at which the engine changes its algorithm. `stepping/policy.rs` makes the choices of a step.
//!
//! The file lies below all folders, since several of them read it. Limits on input are in `docs/limits.md`.

// The method that `auto` takes. All but the last apply only while no tolerance is set.

/// From so many bodies and springs on, a stiff network gets sub-steps,
pub const MIN_NETWORK_SIZE: usize = 100;
/// if its median rate times `dt` is above this. An explicit method would need several steps for each `dt`.
pub const MIN_NETWORK_STIFFNESS: f64 = 10.0;
/// They are implicit once its fastest rate times `dt` is above this, times the springs for each body,
pub const MAX_EXPLICIT_STIFFNESS: f64 = 1500.0;
/// or in their place times this for elements, or this if their damping needs a Hessian in each sub-step,
pub const DEGREE_OF_ELEMENTS: f64 = 3.0;
pub const DEGREE_OF_DAMPED_ELEMENTS: f64 = 0.1;
/// and times this if anything may touch, since implicit contact damps the motion.
pub const STIFFNESS_FACTOR_WITH_CONTACT: f64 = 10.0;
/// From so many bodies on, pairs with a cutoff get sub-steps too, since each crossing of it slows an adaptive method;
pub const MIN_BODIES_WITH_CUTOFF: usize = 1000;
/// or from so many, if they have sums over neighbours.
pub const MIN_BODIES_WITH_SUMS: usize = 100;
/// So many will do, if they have sums over walls; or once the rejected steps times the bodies are more than so many
/// for each `dt`. By then a `dt` takes about 10 ms, a thousand times as long as a sub-step.
pub const MIN_BODIES_FOR_SUBSTEPS: usize = 16;
pub const MAX_REJECTED_WORK: f64 = 500.0;
/// With a bath, a step is at most so long in units of 1 / `rate`. Bodies then diffuse too fast by 0.5% at most.
pub const MAX_BATH_DECAY_PER_STEP: f64 = 0.25;
/// Beyond so many bodies dopri5 replaces dop853, since it needs half the memory.
pub const MAX_BODIES_FOR_DOP853: usize = 300_000;

// Sub-steps.

/// An explicit one is so long, in units of the springs' fastest rate. With any damping, up to 2 is stable.
pub const MAX_RATE_PER_SUBSTEP: f64 = 1.5;
/// The same for Gershgorin's bound on that rate, at a body on so many springs or more. In a grid with diagonals, no mode
/// is above 0.87 of the bound, whatever its shape.
pub const MAX_BOUNDS_PER_SUBSTEP: [(usize, f64); 2] = [(5, 1.98), (8, 2.28)];
/// It is shortened while its error is above this share of the greatest kinetic energy,
pub const MAX_ENERGY_ERROR: f64 = 3e-3;
/// down to so many in a step.
pub const MAX_SUBSTEPS: usize = 1 << 20;
/// An implicit one is halved while the step damps more than this share, which is 0.2% in 1,000 steps,
pub const MAX_ENERGY_LOSS_PER_STEP: f64 = 2e-6;
/// down to so many in a step.
pub const MAX_IMPLICIT_SUBSTEPS: usize = 64;
/// Where the least mass over the greatest is below this, the sweeps over their contacts get a correction of scale.
pub const MIN_MASS_RATIO_FOR_PLAIN_SWEEPS: f64 = 0.02;
/// Two bodies are in a close encounter if an orbit at their least distance turns further than this in a step.
pub const MAX_ANGLE_PER_KICK: f64 = 0.05;
/// With more such pairs than this for each body, the whole step is divided.
pub const MAX_ENCOUNTERS_PER_BODY: usize = 8;
/// Up to so many bodies in one encounter can be left to dop853.
pub const MAX_BODIES_IN_ADAPTIVE_ENCOUNTER: usize = 8;

// Islands and crowds.

/// From so many free bodies that collide on, each island is stepped alone. Fewer share longer steps.
pub const MIN_BODIES_FOR_ISLANDS: usize = 17;
/// The same beside a kinematic body, which is steered at each step. There a stack of so many bodies joins the crowd.
pub const MIN_BODIES_IN_STEERED_STACK: usize = 4;
/// An island of more bodies stays in the crowd, and joins it when its events come too fast.
pub const MAX_BODIES_IN_SMALL_ISLAND: usize = 8;
/// So many bodies under gravity, each within a body's reach of another, are about to pile up, and join the crowd.
pub const MIN_BODIES_IN_CLUSTER: usize = 32;
/// So do islands in contact, where more than so many are alike.
pub const MAX_ALIKE_ISLANDS: usize = 200;
/// Bodies that more springs join keep the world's method, as do those with a spring whose rate times `dt` is higher.
pub const MAX_SPRINGS_IN_CROWD: usize = 16;
pub const MAX_STIFFNESS_IN_CROWD: f64 = 8.0;
/// Up to so many hits in one `dt`, hooks hear of each at its own time, and beyond at the end of the `dt`.
pub const MAX_TIMED_HITS: usize = 16;
/// For more accuracy than it needs, the crowd solver may visit so many contacts of an island, in so many sweeps.
pub const CHEAP_CONTACT_UPDATES: usize = 20_000;
pub const MIN_SWEEPS: usize = 6;
pub const MAX_CHEAP_SWEEPS: usize = 60;
/// An island without impacts takes more before it turns to Newton's method, unless it has no more contacts than this.
pub const MAX_CONES_FOR_EARLY_NEWTON: usize = 64;
/// For the accuracy that it needs, it may take so many.
pub const MAX_SWEEPS: usize = 1000;
/// It turns to Newton's method where a factorisation takes no more multiplications than these: so that nothing creeps
/// in an island without impacts, where sweeps are slow, and where they are slow in an island at rest.
pub const MAX_CHEAP_FACTOR_COST: f64 = 1e5;
pub const MAX_FACTOR_COST: f64 = 1e7;
pub const MAX_FACTOR_COST_AT_REST: f64 = 1e9;

// Event-driven steps or time-stepping.

/// With more contact points than this, in all or in one island, a step is not event-driven.
pub const MAX_EVENT_CONTACTS: usize = 1000;
pub const MAX_EVENT_CONTACTS_IN_ISLAND: usize = 128;
/// From so many springs on, an implicit method with a fixed step, or one with sub-steps, always uses time-stepping.
pub const MIN_SPRINGS_FOR_TIME_STEPPING: usize = 100;
/// Each event adds about its cost to the event rate, which falls by this much for each `dt`.
pub const EVENT_RATE_DECAY: f64 = 50.0;
/// Under `auto`, each joint adds this to that cost, unless the island is small.
pub const EVENT_COST_OF_JOINT: f64 = 10.0;
/// Above this event rate, time-stepping takes over,
pub const MAX_EVENT_RATE: f64 = 5000.0;
/// for so many `dt`.
pub const TIME_STEPPING_PERIOD: f64 = 20.0;
/// In an island of more contact points than this, a step below `dt` / 2 counts as an event.
pub const MAX_CONTACTS_FOR_SHORT_STEPS: usize = 16;
/// Under `auto`, so does a step of bodies with joints and contacts, if over so many would fit in `dt`.
pub const MAX_STEPS_OF_MECHANISM: f64 = 25.0;

// Machines, whose joints have servos, damping, armature or gears.

/// From so many joint axes on, `auto` time-steps one in joint coordinates if it may hit something, or is stiff.
pub const MIN_AXES_OF_LARGE_MACHINE: usize = 12;
/// It is stiff if the rate of a servo or of damping, times `dt`, is above this.
pub const MIN_MACHINE_STIFFNESS: f64 = 10.0;

// The accuracy of contact, which costs more than in proportion to the contact points.

/// Up to so many, an event-driven step solves for forces to 1e-12, and beyond to 1e-10.
pub const MAX_CONTACTS_FOR_FINE_FORCES: usize = 16;
/// Beyond, the factorisations for one island may take so many multiplications. In a large heap, sweeps find the forces.
pub const MAX_WORK_FOR_FORCES: f64 = 1e9;
/// Up to so many, the moment at which one parts or slips is found 100,000 times more closely.
pub const MAX_CONTACTS_FOR_FINE_RELEASE: usize = 8;
/// Up to so many, time-stepping solves for impulses to 1e-8, and beyond to 1e-6.
pub const MAX_CONTACTS_FOR_FINE_IMPULSES: usize = 32;
/// Up to so many colliders, time-stepping lets a body turn by 0.03 rad in a step, and beyond by 0.2 rad.
pub const MAX_COLLIDERS_FOR_SMALL_TURNS: usize = 12;

// Constraints.

/// Up to so many joined `max_stretch` limits are ropes. A longer chain snaps taut too often, and is relaxed.
pub const MAX_JOINED_ROPES: usize = 3;
/// A tree of rods has its own solver while the least mass over the greatest is above this.
pub const MIN_ROD_TREE_MASS_RATIO: f64 = 1e-4;
/// Up to so many bodies, differences give the whole Jacobian, constraints included.
pub const MAX_BODIES_FOR_DIFFERENCES: usize = 24;
/// Beyond so many colliders without springs, `auto` keeps to its explicit method.
pub const MAX_COLLIDERS_FOR_STIFF_METHOD: usize = 6;

// Forces.

/// Fewer bodies are summed directly despite a `theta`, which is as fast, and has no jumps.
pub const MIN_BODIES_IN_TREE: usize = 100;
/// The Jacobian of forces that read sums takes twelve evaluations for each body, so beyond this there is none.
pub const MAX_BODIES_FOR_JACOBIAN_OF_SUMS: usize = 2000;
/// Among more bodies than this, the search for features skips the pairs whose offset hardly changes.
pub const MAX_BODIES_FOR_ALL_PAIR_FEATURES: usize = 8;

// Solvers.

/// Up to so many unknowns, a dense LU beats the set-up of a sparse LU or Cholesky factor.
pub const MAX_UNKNOWNS_FOR_DENSE_LU: usize = 32;
/// A node with more neighbours than this is a hub, and is solved apart. They would make a dense block.
pub const HUB_DEGREE: usize = 64;
/// An island with friction and more groups of rows than this starts with sweeps. In a smaller one, the
/// uneven loads that sweeps leave would show.
pub const MAX_GROUPS_WITHOUT_SWEEPS: usize = 16;
/// Beyond so many, a factorisation costs ten solves, so Newton's method keeps a Jacobian for longer.
pub const MAX_UNKNOWNS_FOR_EAGER_JACOBIAN: usize = 300;
/// Beyond so many, an implicit step costs more, so `auto` keeps its stiff method only for 8 times the stiffness.
pub const MAX_UNKNOWNS_FOR_CHEAP_STIFF_STEPS: usize = 64;
/// Beyond so many, BFGS takes its scale from the newest pair, since a few pairs stand for a large matrix.
pub const MAX_UNKNOWNS_FOR_FIRST_BFGS_SCALE: usize = 20;
/// Beyond so many, small starts count as chance. On 100 controls that start as a sine, that saves nine steps in ten.
pub(crate) const MAX_UNKNOWNS_WITH_OWN_SCALES: usize = 20;
/// Up to so many, a fit can afford to start again from scattered points.
pub const MAX_UNKNOWNS_FOR_SCATTERED_STARTS: usize = 100;
/// Up to so many, a dense Newton step checks the distance to a fixed point.
pub const MAX_UNKNOWNS_FOR_FIXED_POINT_CHECK: usize = 300;
/// Up to so many unknowns and active rows, a dense solve polishes the answer of a quadratic programme.
pub const MAX_SIZE_FOR_POLISHING: usize = 1500;
/// From so many bodies on, the reference run of `compare` has an `rtol` of 1e-7, since 1e-13 would take too long.
pub const MIN_BODIES_FOR_LOOSE_REFERENCE: usize = 100;

// These change only the speed, and the last bits.

/// A kernel over close pairs takes so many bodies at a time, which keeps its columns in the first-level cache.
pub const POINTS_IN_TILE: usize = 256;
/// A closure over all pairs is cut into a part for each so many bodies, and a kernel's rows into parts of so many.
pub const BODIES_FOR_EACH_STRIPE: usize = 128;
pub const ROWS_IN_PART: usize = 2048;
/// Gravitation among more bodies than this runs in SIMD lanes,
pub const MAX_BODIES_FOR_SCALAR_GRAVITATION: usize = 8;
/// and from so many on, in stripes of 256 bodies in place of 128.
pub const MIN_BODIES_FOR_WIDE_STRIPES: usize = 4096;
/// Below so many bodies, contacts, springs, faces, elements, close pairs or operations of a kernel, threads don't pay for waking up.
pub const MIN_BODIES_FOR_THREADS: usize = 1000;
pub const MIN_CONTACTS_FOR_THREADS: usize = 500;
pub const MIN_SPRINGS_FOR_THREADS: usize = 40_000;
pub const MIN_FACES_FOR_THREADS: usize = 2000;
pub const MIN_ELEMENTS_FOR_THREADS: usize = 4000;
pub const MIN_PAIRS_FOR_THREADS: usize = 30_000;
pub const MIN_OPERATIONS_FOR_THREADS: usize = 400_000;
/// A crowd's island with twice so many contacts is cut into domains, which threads sweep side by side.
pub const MIN_CONTACTS_IN_DOMAIN: usize = 400;
/// A crowd keeps a thread awake through its step for each so many bodies.
pub const BODIES_FOR_EACH_THREAD: usize = 200;
/// A loop over fewer numbers doesn't pay for the call into SIMD code, for aligning, or for threads.
pub const MIN_LEN_FOR_SIMD: usize = 16;
pub const MIN_LEN_FOR_ALIGNING: usize = 1024;
pub const MIN_LEN_FOR_THREADS: usize = 1 << 17;
/// Below so many rows, a kernel runs row by row, since setting up blocks costs more than it saves.
pub const MIN_ROWS_FOR_COLUMNS: usize = 6;
/// A Taylor series with more multiplications keeps its loops, since unrolled code would outgrow the cache.
pub const MAX_UNROLLED_MULTIPLICATIONS: usize = 5000;

/// Beyond 32 MB of states, the derivative of a run keeps fewer, and takes the steps between them twice.
pub(crate) const MAX_NUMBERS_IN_CHECKPOINTS: usize = 1 << 22;

/// The derivatives of joints and contacts are solved with dense rows, so beyond this they are left to differences.
pub(crate) const MAX_ROWS_WITH_DERIVATIVES: usize = 9000;
/// A world is stepped as a whole for a derivative, which costs more than islands do with each body.
pub(crate) const MAX_COLLIDERS_WITH_DERIVATIVES: usize = 500;

/// Beyond this, a few modes are found by iteration on sparse factors; and beyond that, only a few can be.
pub(crate) const MAX_FREEDOMS_FOR_DENSE_MODES: usize = 300;
pub(crate) const MAX_FREEDOMS_FOR_ALL_MODES: usize = 3000;

/// Beyond this, a minimum of a simulation with exact derivatives is confirmed along a few directions, and not along each unknown.
pub(crate) const MAX_UNKNOWNS_FOR_FULL_POLL: usize = 8;
