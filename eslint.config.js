import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["**/target", "**/build", "**/dist"] },
  // The one is emitted from sources that are linted; the others are linted in what is made of them.
  { ignores: ["samples/delivery-dispatch/page/script.js", "crates/callboard-contract/templates"] },
  js.configs.recommended,
  { files: ["**/*.ts"], extends: [typescript.configs.strict] },
  {
    // The other TypeScript imports generated code, and has its types checked where that is made.
    files: ["clients/**/*.ts", "samples/**/*.ts"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-confusing-void-expression": "off",
      "@typescript-eslint/no-floating-promises": [
        "error",
        { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: "test" }] },
      ],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
);
