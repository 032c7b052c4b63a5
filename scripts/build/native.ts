export function buildNative(_all: boolean): void {}
