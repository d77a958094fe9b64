import { type CSSVariablesResolver, createTheme, type MantineThemeComponents } from "@mantine/core";

/** The content security policy admits only those style elements that have this nonce. */
export const styleNonce =
  document.querySelector<HTMLMetaElement>("meta[property=csp-nonce]")?.nonce ?? "";
// Where the library that locks scrolling behind a dialog looks for it.
Object.assign(window, { __webpack_nonce__: styleNonce });

const COMPACT = [
  "Autocomplete",
  "Button",
  "Checkbox",
  "Input",
  "InputWrapper",
  "MultiSelect",
  "NativeSelect",
  "NumberInput",
  "PasswordInput",
  "Radio",
  "RadioGroup",
  "SegmentedControl",
  "Select",
  "Switch",
  "TagsInput",
  "Textarea",
  "TextInput",
];

const components: MantineThemeComponents = {
  ...Object.fromEntries(COMPACT.map((name) => [name, { defaultProps: { size: "xs" } }])),
  Badge: {
    defaultProps: { variant: "light", radius: "sm", tt: "none", fw: 500, miw: "max-content" },
  },
  Menu: { defaultProps: { shadow: "md", transitionProps: { duration: 0 } } },
  Modal: {
    defaultProps: {
      yOffset: "6dvh",
      padding: "lg",
      closeOnClickOutside: false,
      closeButtonProps: { "aria-label": "Close" },
      overlayProps: { backgroundOpacity: 0.45 },
      transitionProps: { duration: 0 },
    },
  },
  Tooltip: { defaultProps: { openDelay: 400, fz: "sm", events: { hover: true, focus: true } } },
};

export const theme = createTheme({
  fontFamily: '"Inter Variable", system-ui, sans-serif',
  fontFamilyMonospace: '"JetBrains Mono Variable", ui-monospace, monospace',
  fontSizes: { xs: "12.5px", sm: "12.5px", md: "13px", lg: "15px", xl: "18px" },
  headings: {
    fontWeight: "600",
    sizes: { h1: { fontSize: "20px" }, h2: { fontSize: "15px" }, h3: { fontSize: "13px" } },
  },
  colors: {
    blue: [
      "#eaf2fe",
      "#d5e4fb",
      "#a9c7f6",
      "#7aa8f1",
      "#5a93ee",
      "#3b7ce8",
      "#1c64d8",
      "#1656bd",
      "#12489f",
      "#0d3a82",
    ],
    dark: [
      "#dde1e7",
      "#bcc2cc",
      "#99a1ae",
      "#6f7785",
      "#3a404b",
      "#2e333c",
      "#252930",
      "#1b1e24",
      "#16181d",
      "#101216",
    ],
  },
  primaryShade: 6,
  defaultRadius: "sm",
  cursorType: "pointer",
  respectReducedMotion: true,
  components,
});

const tints = ["blue", "gray", "green", "orange", "red", "yellow"].map((colour) => [
  `--mantine-color-${colour}-light`,
  `color-mix(in srgb, var(--mantine-color-${colour}-6) 20%, transparent)`,
]);

/** Mantine's own muted text has too little contrast, and its dark alerts and badges too much. */
export const cssVariables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--mantine-color-text": "#1c2129",
    "--mantine-color-dimmed": "#5d6675",
    "--mantine-color-error": "var(--danger)",
  },
  dark: { "--mantine-color-error": "var(--danger)", ...Object.fromEntries(tints) },
});
