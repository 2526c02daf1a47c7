import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  { files: ["playground/*.js"], languageOptions: { globals: { BUILT: "readonly" } } },
  { files: ["tests/*.js", "build.js"], languageOptions: { globals: globals.node } },
];
