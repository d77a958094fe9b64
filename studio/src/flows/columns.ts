import { declarationOf } from "./arguments";
import { callOf, flowName, splitAt } from "./syntax";

/** A column or a member of one, as an expression spells it. */
export interface Path {
  text: string;
  type: string;
}

export function pathsOf(columns: { name: string; type: string }[], prefix = ""): Path[] {
  return columns.flatMap(({ name, type }) => {
    const text = prefix + flowName(name);
    const struct = callOf(type.replace(/(\[\])+$/, ""));
    const members =
      struct?.name === ""
        ? splitAt(",", struct.inside).flatMap((each) => declarationOf(each) ?? [])
        : [];
    return [
      { text, type },
      ...pathsOf(
        members.map(({ key, text }) => ({ name: key, type: text })),
        `${text}.`,
      ),
    ];
  });
}
