import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['.cache/'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  {
    files: ['e2e/browser/*', 'e2e/contract/shlink_sdk.js', 'console/internal/dashboard/worldmap/*'],
    languageOptions: { globals: globals.node },
  },
];
