// A real OpenID Connect provider that believes whoever types a name. It ends when its standard input does.
// Arguments: the address of the oidc-provider module, a port, and the client's callback address.
import { createServer } from "node:http";

const [module, port, callback] = process.argv.slice(2);
const { default: Provider } = await import(module);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "feedback", client_secret: "a+b/c", redirect_uris: [callback] }],
  claims: { openid: ["sub"], profile: ["preferred_username"], groups: ["groups"] },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, preferred_username: sub, groups: sub === "stranger" ? [] : ["dev"] }),
  }),
});

const protocol = provider.callback();
createServer(async (request, response) => {
  if (!request.url.startsWith("/interaction/")) return protocol(request, response);
  const accountId = new URL(request.url, provider.issuer).searchParams.get("login");
  if (!accountId) {
    response.setHeader("content-type", "text/html");
    return response.end('Who are you? <form><input name="login"><button>Continue</button></form>');
  }
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}).listen(Number(port), "127.0.0.1");
process.stdin.on("end", () => process.exit()).resume();
