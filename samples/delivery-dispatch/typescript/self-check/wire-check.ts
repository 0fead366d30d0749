/**
 * Checks that a frame says nothing around its body: no actor reference, node or route. The scenario
 * compares each body whole.
 */

const ENVELOPE = ["type", "re", "body", "traceparent"];
const NODE_NAME = /tracking|customer-gateway|courier-session|courier-node|dispatch/;

export class WireCheck {
  #firstBreach: string | undefined;

  inspectFrame(text: string): void {
    if (!isPlainFrame(text) || NODE_NAME.test(text)) this.#firstBreach ??= text;
  }

  verdict(): void {
    if (this.#firstBreach !== undefined) {
      throw new Error(`the server sent more than the contract allows: ${this.#firstBreach}`);
    }
  }
}

function isPlainFrame(text: string): boolean {
  try {
    const frame = JSON.parse(text) as Record<string, unknown>;
    return frame["type"] !== "Error" && Object.keys(frame).every((key) => ENVELOPE.includes(key));
  } catch {
    return false;
  }
}
