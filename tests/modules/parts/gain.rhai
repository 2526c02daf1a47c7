export const FACTOR = 3;
