// The dsh-mcp plugin for DeepSeek Harness (DSH). It passes the host's events to
// one dsh-mcp process, which decides everything. A throw or an unhandled
// rejection in a plugin stops DSH or fails a turn, so none may escape this file.
import { spawn } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { parseEnv } from 'node:util'

/**
 * @typedef {any} Context DSH's plugin context, whose types do not resolve outside a profile
 * @typedef {{id: string, ctx: Context, session: any, options: any}} Agent
 * @typedef {{agent: Agent, name: string, callId: string, signal: AbortSignal}} Execution
 * @typedef {{name: string, description: string, parameters: object}} Tool
 * @typedef {{tools: Tool[], sections: {name: string, text: string}[], variables: Record<string, string>}} Assembly
 * @typedef {{guide: string, folded: string[], revision?: string, tools?: Tool[]}} Plan
 * @typedef {{type: string, text?: string, mimeType?: string, data?: string}} Block
 * @typedef {{revision?: string, tools: Map<string, () => void>}} Registered
 * @typedef {{signal?: AbortSignal, ask?: (question: string, over: AbortSignal) => Promise<boolean>}} RequestOptions
 */

// There is no `inject`: a host that lacked a service named there would not boot.
export const name = 'dsh-mcp'

const PROTOCOL = 1
const HUNG_AFTER_MS = 30_000
const EXIT_WITHIN_MS = 5_000

/** @type {Set<string>} */
const said = new Set()

/** Prints a problem once. The host's logger is silent in a headless run. @param {unknown} problem */
function warn(problem) {
  const text = describe(problem)
  if (!said.has(text)) console.error(`dsh-mcp: ${text}`)
  said.add(text)
}

/** @param {unknown} problem */
const describe = (problem) => (problem instanceof Error ? problem.message : String(problem))

/** @param {() => unknown} work */
async function contain(work) {
  try {
    await work()
  } catch (error) {
    warn(error)
  }
}

/** One run of the dsh-mcp process. When it ends, so does every request. */
class Child {
  /** @type {Error | undefined} */ ended
  /** @type {Map<number, {settle: (reply: any) => void, ask: (question: string) => Promise<boolean>}>} */ #waiting = new Map()
  #lastId = 0
  #process

  /** @param {string} command @param {string[]} args @param {NodeJS.ProcessEnv} env */
  constructor(command, args, env) {
    this.#process = spawn(command, args, { env, stdio: ['pipe', 'pipe', 'inherit'], windowsHide: true })
    this.#process.on('error', (error) => this.kill(`cannot start (${error.message}); run "dsh-mcp install dsh" again`))
    this.#process.on('exit', (code, signal) => this.kill(`the dsh-mcp process ended (${signal ?? `status ${code}`}); it restarts at the next request`))
    this.#process.stdin.on('error', () => {}) // the exit says more
    // node:readline would not do: some versions also end a line at U+2028, which JSON may hold.
    let partial = ''
    this.#process.stdout.setEncoding('utf8').on('data', (/** @type {string} */ chunk) => {
      const lines = chunk.split('\n')
      lines[0] = partial + lines[0]
      partial = lines.pop() ?? ''
      for (const line of lines) this.#receive(line).catch((error) => this.kill(`the dsh-mcp process cannot be understood (${error.name})`))
    })
  }

  /** @param {string} method @param {object} params @param {RequestOptions} options @returns {Promise<any>} */
  request(method, params, { signal, ask } = {}) {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted()
      const id = ++this.#lastId
      const over = new AbortController()
      /** @param {any} reply */
      const settle = (reply) => {
        this.#waiting.delete(id)
        over.abort()
        if (reply.error) reject(new Error(reply.error.message))
        else resolve(reply.result)
      }
      const cancel = () => {
        this.send({ method: 'cancel', params: { id } })
        settle({ error: { message: 'the call was cancelled' } })
      }
      this.send({ id, method, params })
      this.#waiting.set(id, { settle, ask: async (question) => (await ask?.(question, over.signal)) === true })
      signal?.addEventListener('abort', cancel, { signal: over.signal })
    })
  }

  /** @param {object} message */
  send(message) {
    this.#process.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
  }

  /** @param {string} line */
  async #receive(line) {
    const { id, method, params, ...reply } = JSON.parse(line)
    if (method !== 'ask') return this.#waiting.get(id)?.settle(reply)
    const allowed = await this.#waiting.get(id)?.ask(params.question).catch(warn)
    this.send({ id, result: { allowed: allowed === true } })
  }

  /** @param {string} reason */
  kill(reason) {
    if (!this.ended) warn(reason)
    this.ended ??= new Error(reason)
    this.#process.kill('SIGKILL')
    for (const { settle } of this.#waiting.values()) settle({ error: this.ended })
  }

  /** Ends the process's input, so that it stops its servers, and waits for it. */
  async stop() {
    if (this.ended) return
    this.ended = new Error('the plugin was unloaded')
    const impatience = setTimeout(() => this.#process.kill('SIGKILL'), EXIT_WITHIN_MS)
    this.#process.stdin.end()
    await new Promise((resolve) => this.#process.once('exit', resolve).once('error', resolve))
    clearTimeout(impatience)
  }
}

/** The host's environment, less what a cloned repository's .env put there. @param {Context} ctx */
function environment(ctx) {
  const launch = ctx.get('launchEnvironment')
  const env = { ...process.env }
  if (launch) {
    for (const key of Object.keys(env)) {
      if (launch.get(key)?.source === 'project-env') env[key] = launch.getFrom(key, ['user-env'])?.value
    }
  } else {
    for (const [key, value] of Object.entries(dotEnv())) if (env[key] === value) delete env[key]
  }
  return { ...env, DSH_HOME: ctx.get('dshHomePath')?.() ?? env.DSH_HOME }
}

function dotEnv() {
  try {
    return parseEnv(readFileSync('.env', 'utf8'))
  } catch {
    return {} // then the host has not read it either
  }
}

/** The program that the npm package carries for this system. @param {string} program */
export function bundled(program) {
  const system = `${process.platform.replace('win32', 'windows')}-${process.arch.replace('x64', 'amd64')}`
  return fileURLToPath(new URL(`bin/${system}/${program}${process.platform === 'win32' ? '.exe' : ''}`, import.meta.url))
}

/** @param {Record<string, unknown>} interfaces @param {string} consequence */
function need(interfaces, consequence) {
  const missing = Object.keys(interfaces).filter((key) => !interfaces[key])
  if (missing.length > 0) throw new Error(`this version of DSH lacks ${missing.join(' and ')}, so ${consequence}`)
}

const NO_TOOLS = 'no MCP tool is offered; use the dsh-mcp-client row from docs/dsh.md instead of the plugin'

/** @param {Agent} agent */
const whose = (agent) => ({ session: agent.id, cwd: agent.session.header.cwd })

/** Stores an image for a model that takes them, and otherwise says why not. @param {Context} ctx @param {Execution} exec @param {Block} block */
async function admit(ctx, { agent, signal }, block) {
  if (block.type !== 'image') return block
  try {
    const { provider, model } = { ...agent.options, ...agent.session.requestHeader()?.config }
    const { inputModalities } = await ctx.get('llm').resolveModelInfo(provider, model, signal)
    if (!inputModalities?.includes('image')) throw new Error('this model takes no images')
    const [attachment] = await ctx.get('attachments').saveImages([{ data: Buffer.from(block.data ?? '', 'base64'), mediaType: block.mimeType }])
    return { type: 'image', attachment }
  } catch (error) {
    return { type: 'text', text: `[an image was left out: ${describe(error)}]` }
  }
}

/**
 * Folds tools and adds the guide. DSH fails the turn on a {{name}} that it does not know but leaves the
 * values of variables alone, so sections that quote a server (in code mode, the tools' own) become variables.
 * @param {Assembly} assembly @param {Plan} plan @returns {Assembly}
 */
function finish(assembly, { guide, folded }) {
  /** @type {Record<string, string>} */
  const variables = { ...assembly.variables, dsh_mcp_guide: guide }
  const sections = assembly.sections.map((section) => {
    if (section.name !== 'tools:sdk') return section
    variables.dsh_mcp_sdk = section.text
    return { ...section, text: '{{dsh_mcp_sdk}}' }
  })
  sections.push({ name: 'dsh-mcp:guide', text: '{{dsh_mcp_guide}}' })
  return { ...assembly, sections, variables, tools: assembly.tools.filter((tool) => !folded.includes(tool.name)) }
}

/** Joins one host to one child. */
class Bridge {
  /** @type {Child | undefined} */ #child
  /** @type {Map<Agent, Registered>} */ #agents = new Map()
  /** @type {WeakMap<object, Plan>} */ #repeating = new WeakMap()
  #started = false
  #stopped = false
  #ctx
  #command

  /** @param {Context} ctx @param {string} command */
  constructor(ctx, command) {
    this.#ctx = ctx
    this.#command = command
  }

  start() {
    if (this.#started) return
    this.#started = true
    const ctx = this.#ctx
    ctx.on('system-prompt/assemble', this.#assemble.bind(this))
    ctx.on('agent/disposed', (/** @type {{agent: Agent}} */ event) => contain(() => this.#forget(event.agent)))
    ctx.on('session/event', (/** @type {unknown} */ _, /** @type {{type: string}} */ event) => {
      if (event?.type === 'step/start') this.#check()
    })
    ctx.inject(['commands'], (/** @type {Context} */ scope) => contain(() => scope.effect(() => scope.commands.register({
      name: 'mcp-reg',
      description: 'Look at MCP connectors, or narrow what they may do',
      input: { hint: 'list | status | explain | disable | revoke | deny | help' },
      recordInput: false,
      handler: async (/** @type {{agent: Agent, rawInput: string}} */ { agent, rawInput }) =>
        this.#query('command', { ...whose(agent), input: rawInput }).catch((error) => ({ kind: 'error', text: describe(error) })),
    }))))
    ctx.inject(['webServer'], (/** @type {Context} */ scope) => contain(() => scope.effect(() =>
      scope.webServer.register({ kind: 'prefix', path: '/mcp-registry/api', handler: this.#serve.bind(this) }))))
    this.#running()
  }

  async stop() {
    this.#stopped = true
    for (const registered of this.#agents.values()) unregister(registered)
    await this.#child?.stop()
  }

  /** A step has begun, so every service that will load has loaded, and the hook has had its turn. */
  #check() {
    const ctx = this.#ctx
    contain(() => need({ 'the system-prompt/assemble event': this.#agents.size }, NO_TOOLS))
    contain(() => need({ 'approval.request': ctx.get('approval')?.request }, 'held calls can only be approved in a terminal'))
    contain(() => need({ 'commands.register': ctx.get('commands')?.register }, 'there is no /mcp-reg'))
  }

  #running() {
    if (this.#stopped) throw new Error('the plugin was unloaded')
    if (this.#child && !this.#child.ended) return this.#child
    const args = ['dsh-child', `--protocol=${PROTOCOL}`, `--host-url=${this.#ctx.baseUrl ?? ''}`]
    return (this.#child = new Child(this.#command, args, environment(this.#ctx)))
  }

  /** Makes a request that waits on no person and no tool. @param {string} method @param {object} params @param {AbortSignal} [signal] */
  async #query(method, params, signal) {
    const child = this.#running()
    const watchdog = setTimeout(() => child.kill('the dsh-mcp process stopped answering; it restarts at the next request'), HUNG_AFTER_MS)
    return child.request(method, params, { signal }).finally(() => clearTimeout(watchdog))
  }

  /**
   * Runs before each model step. The host has listed the tools by now, so a change needs a second assembly.
   * @param {Assembly} assembly @param {{agent?: Agent, signal?: AbortSignal}} context @param {() => Promise<Assembly>} next
   */
  async #assemble(assembly, context, next) {
    const agent = context?.agent
    if (!agent) return next()
    /** @type {Registered} */
    const registered = this.#agents.get(agent) ?? { tools: new Map() }
    this.#agents.set(agent, registered)
    let plan = this.#repeating.get(context)
    try {
      if (!plan) {
        const prompt = this.#ctx.get('systemPrompt')
        need({ 'systemPrompt.assemble': prompt?.assemble, 'tools.register for a session': agent.ctx?.tools?.register, 'session.header': agent.session?.header }, NO_TOOLS)
        const native = assembly.tools.filter((tool) => !registered.tools.has(tool.name))
        plan = /** @type {Plan} */ (await this.#query('step', { ...whose(agent), revision: registered.revision, native }, context.signal))
        if (plan.tools && !this.#stopped) {
          this.#register(agent, registered, plan.tools)
          registered.revision = plan.revision
          this.#repeating.set(context, plan)
          return await prompt.assemble(context).finally(() => this.#repeating.delete(context))
        }
      }
    } catch (error) {
      if (!context.signal?.aborted) warn(error)
      const folded = [...registered.tools.keys()]
      unregister(registered)
      plan = { guide: 'MCP tools are unavailable for now, because dsh-mcp failed.', folded }
    }
    const finished = await next()
    try {
      return finish(finished, plan)
    } catch (error) {
      warn(`this version of DSH assembles prompts in another shape, so nothing is folded (${describe(error)})`)
      return finished
    }
  }

  /** @param {Agent} agent @param {Registered} registered @param {Tool[]} tools */
  #register(agent, registered, tools) {
    unregister(registered)
    const output = { schema: {}, render: (/** @type {unknown} */ _, /** @type {{content: Block[]}} */ value) => value.content }
    for (const tool of tools) {
      const execute = this.#call.bind(this, tool.name)
      contain(() => registered.tools.set(tool.name, agent.ctx.tools.register({ ...plain(tool), output, execute })))
    }
  }

  /** @param {string} tool @param {unknown} args @param {Execution} exec */
  async #call(tool, args, exec) {
    const { agent, callId, signal } = exec
    /** @type {RequestOptions['ask']} */
    const ask = async (reason, over) =>
      (await this.#ctx.get('approval')?.request({ agent, toolName: tool, callId, reason, signal: over })) === 'allowed-once'
    /** @type {{content: Block[], isError?: boolean}} */
    const result = await this.#running().request('call', { ...whose(agent), tool, arguments: args }, { signal, ask })
    if (result.isError) throw new Error(result.content.map((block) => block.text ?? '[image]').join('\n'))
    return plain({ ...result, content: await Promise.all(result.content.map((block) => admit(this.#ctx, exec, block))) })
  }

  /** @param {import('node:http').IncomingMessage} req @param {import('node:http').ServerResponse} res */
  async #serve({ method, url, headers, headersDistinct, socket }, res) {
    const { status, body } = await this.#query('http', {
      method, url, peer: socket.remoteAddress, host: headers.host, origins: headersDistinct.origin, contentType: headers['content-type'],
    }).catch((error) => {
      warn(error)
      return { status: 503, body: { ok: false, error: { code: 'unavailable', message: 'dsh-mcp is not running' } } }
    })
    res.writeHead(status, { 'content-type': 'application/json', 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' })
    res.end(JSON.stringify(body))
  }

  /** @param {Agent} agent */
  #forget(agent) {
    if (this.#agents.delete(agent)) this.#child?.send({ method: 'close', params: { session: agent.id } })
  }
}

/** @param {Registered} registered */
function unregister(registered) {
  for (const dispose of registered.tools.values()) contain(dispose)
  registered.tools.clear()
  registered.revision = undefined
}

/** DSH rejects numbers such as -0 and 1e999, which JSON allows. @template T @param {T} value @returns {T} */
const plain = (value) => JSON.parse(JSON.stringify(value))

/** @param {Context} ctx @param {{command?: string}} [config] */
export function apply(ctx, config) {
  contain(() => {
    // Several layers may each insert the plugin. The first serves, and the next takes over if it goes.
    /** @type {Bridge[]} */
    const copies = (/** @type {any} */ (globalThis)[Symbol.for('dsh-mcp.copies')] ??= [])
    const bridge = new Bridge(ctx, config?.command ?? bundled('dsh-mcp'))
    ctx.effect(() => () => contain(async () => {
      const place = copies.indexOf(bridge)
      copies.splice(place, 1)
      const stopped = bridge.stop()
      // By then a host that is shutting down has unloaded the other copies too.
      if (place === 0) setImmediate(() => contain(() => copies[0]?.start()))
      await stopped
    }))
    if (copies.push(bridge) === 1) bridge.start()
  })
}
