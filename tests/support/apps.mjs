// Small Vite apps, each with a counter in a component of its own.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

const vite = (plugin, name = "plugin") =>
  `import ${name} from "${plugin}";\nexport default { plugins: [${name.match(/\w+/)}()] };\n`;
const common = (main) => ({
  "package.json": '{"type": "module", "scripts": {"dev": "vite"}}',
  "index.html": `<!doctype html>\n<title>Shop</title>\n<div id="app"></div>\n<script type="module" src="/src/${main}"></script>\n`,
  "src/style.css": "body { color: #222; }\n\nbutton { padding: 2px; color: red; }\n",
});
const RULE = ".buy {\n  color: rgb(0, 0, 255);\n  background: white;\n}\n";

const react = (ending, typed) => ({
  files: {
    ...common(`main.${ending}`),
    "vite.config.js": vite("@vitejs/plugin-react"),
    [`src/main.${ending}`]: `import { createRoot } from "react-dom/client";
import "./style.css";
import { Counter } from "./Counter";

createRoot(document.getElementById("app")).render(
  <main>
    <Counter label="Buy" />
  </main>,
);
`,
    [`src/Counter.${ending}`]: `import { useState } from "react";
import "./counter.css";

export function Counter({ label }${typed}) {
  const [count, setCount] = useState(0);
  return (
    <section>
      <button className="other">Other</button>
      <button className="buy" onClick={() => setCount(count + 1)}>
        {label} now
      </button>
      <p>Count {count}</p>
    </section>
  );
}
`.replaceAll("\n", "\r\n"),
    "src/counter.css": `\n${RULE}`,
  },
  source: `src/Counter.${ending}:9`,
  parent: `src/main.${ending}:7`,
  rule: "src/counter.css:2",
});

export const APPS = {
  "React 19": react("tsx", ": { label: string }"),
  "React 18": { ...react("jsx", ""), isOld: true },
  Vue: {
    files: {
      ...common("main.js"),
      "vite.config.js": vite("@vitejs/plugin-vue"),
      "src/main.js":
        'import { createApp } from "vue";\nimport "./style.css";\nimport App from "./App.vue";\ncreateApp(App).mount("#app");\n',
      "src/App.vue":
        '<script setup>\nimport Counter from "./Counter.vue";\n</script>\n<template>\n  <main><Counter label="Buy" /></main>\n</template>\n',
      "src/Counter.vue": `<script setup>
import { ref } from "vue";
defineProps(["label"]);
const count = ref(0);
</script>
<template>
  <button class="other">Other</button>
  <button class="buy" @click="count++">{{ label }} now</button>
  <p>Count {{ count }}</p>
</template>
<style scoped>
${RULE}</style>
`,
    },
    source: "src/Counter.vue:8",
    parent: "src/App.vue:5",
    rule: "src/Counter.vue:12",
  },
  Svelte: {
    files: {
      ...common("main.js"),
      "vite.config.js": vite("@sveltejs/vite-plugin-svelte", "{ svelte }"),
      "src/main.js":
        'import { mount } from "svelte";\nimport "./style.css";\nimport App from "./App.svelte";\nmount(App, { target: document.getElementById("app") });\n',
      "src/App.svelte":
        '<script>\nimport Counter from "./Counter.svelte";\n</script>\n\n<main><Counter label="Buy" /></main>\n',
      "src/Counter.svelte": `<script>
let { label } = $props();
let count = $state(0);
</script>

<button class="other">Other</button>
<button class="buy" onclick={() => count++}>{label} now</button>
<p>Count {count}</p>
<style>
${RULE}</style>
`,
    },
    source: "src/Counter.svelte:7",
    parent: "src/App.svelte:5",
    rule: "src/Counter.svelte:10",
  },
};

export function install(world, { isOld }) {
  execFileSync("cp", ["-a", path.resolve(import.meta.dirname, "../apps/node_modules"), world.project]);
  for (const name of isOld ? ["react", "react-dom"] : []) {
    fs.rmSync(world.path(`node_modules/${name}`), { recursive: true });
    fs.renameSync(world.path(`node_modules/${name}18`), world.path(`node_modules/${name}`));
  }
}

/** The id on the first line of a snapshot that has `words`. */
export const idOf = (snapshot, words) =>
  snapshot
    .split("\n")
    .find((line) => line.includes(words))
    ?.match(/e\d+/)[0];
