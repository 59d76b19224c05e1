// The ways in which people and Google's tools spell a target.

const PART = String.raw`([a-z\d][\w.:-]*)`;
const PATH = new RegExp(
  `(?:^|/)projects/${PART}/(locations|zones|regions)/${PART}/(clusters|instanceGroupManagers)/${PART}/?$`,
  "i",
);
const KUBECTL_CONTEXT = new RegExp(`^gke_${PART}_${PART}_${PART}$`, "i");

/**
 * Anyone can write a link, so only what this returns may become part of a request's path.
 * @param {string} text A full name, a self link or a kubectl context.
 * @returns {string | null} As the server spells it, except that only the server knows the id for a project's number.
 */
export function fullName(text) {
  const context = KUBECTL_CONTEXT.exec(text.trim());
  if (context) return `projects/${context[1]}/locations/${context[2]}/clusters/${context[3]}`;
  const path = PATH.exec(text.trim());
  if (!path) return null;
  const [, project, scope, location, collection, name] = path;
  return `projects/${project}/${collection === "clusters" ? "locations" : scope}/${location}/${collection}/${name}`;
}
