import { startRouter } from "./lib/router.js";
import { failurePage } from "./pages/failure.js";
import { signInPage } from "./pages/sign-in.js";

// A page's modules load on its first visit, so that the first screen waits for fewer files.
startRouter({
  pages: {
    "/": async () => (await import("./pages/projects.js")).projectsPage,
    "/projects/:project": async () => (await import("./pages/history.js")).historyPage,
    "/projects/:project/card": async () => (await import("./pages/card.js")).cardPage,
    "/projects/:project/settings": async () => (await import("./pages/settings.js")).settingsPage,
    "/runs/:run": async () => (await import("./pages/run.js")).runPage,
    "/runs/:run/cells/:key": async () => (await import("./pages/cell.js")).cellPage,
    "/runs/:run/kernels": async () => (await import("./pages/kernels.js")).kernelsPage,
    "/runs/:run/kernels/:kernel": async () => (await import("./pages/kernel.js")).kernelPage,
    "/compare": async () => (await import("./pages/compare.js")).comparePage,
    "/submit": async () => (await import("./pages/submit.js")).submitPage,
    "/explain": async () => (await import("./pages/explain.js")).explainPage,
    "/inspect": async () => (await import("./pages/inspect.js")).inspectPage,
    "/farm": async () => (await import("./pages/farm.js")).farmPage,
    "/sign-in": async () => signInPage,
  },
  failure: failurePage,
  signIn: signInPage,
});
