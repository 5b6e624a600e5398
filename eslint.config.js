import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv", ".tools", ".aws-sam"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      // Users' text must stay text, so nothing is ever parsed as HTML.
      "no-restricted-properties": [
        "error",
        { property: "innerHTML" },
        { property: "outerHTML" },
        { property: "insertAdjacentHTML" },
      ],
    },
  },
  { files: ["tests/clients/react-native.js"], languageOptions: { globals: globals.node } },
];
