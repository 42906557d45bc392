/**
 * Where `init` keeps a person's configuration: beside the state folder, so that starting the state afresh loses none
 * of it. Its backups hold clients' tokens, so it is closed to tools just as the state is.
 */
export const configFolder = (state: string): string => `${state}-config`;
