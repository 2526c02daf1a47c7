//! Physical constants in SI units: `import "std/constants" as constants;`, then `constants::G`.

// The gravitational constant (CODATA 2018), and standard gravity.
export const G = 6.6743e-11;
export const g = 9.80665;

// Exact by the definition of the SI: light's speed, Planck's constant, the elementary charge,
// Boltzmann's constant and Avogadro's.
export const c = 299792458.0;
export const h = 6.62607015e-34;
export const e = 1.602176634e-19;
export const k_B = 1.380649e-23;
export const N_A = 6.02214076e23;

// The vacuum's permittivity, Coulomb's constant, and two masses (CODATA 2018).
export const epsilon_0 = 8.8541878128e-12;
export const k_e = 8.9875517923e9;
export const electron_mass = 9.1093837015e-31;
export const proton_mass = 1.67262192369e-27;

// The astronomical unit, the day and the Julian year.
export const AU = 149597870700.0;
export const day = 86400.0;
export const year = 31557600.0;

// Masses, and the Earth's mean radius.
export const sun_mass = 1.98841e30;
export const earth_mass = 5.9722e24;
export const moon_mass = 7.346e22;
export const earth_radius = 6.371e6;

// Air at sea level and 15 °C, and water at 20 °C.
export const air_density = 1.225;
export const air_viscosity = 1.79e-5;
export const water_density = 998.2;
export const water_viscosity = 1.002e-3;
