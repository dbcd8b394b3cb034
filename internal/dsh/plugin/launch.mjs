import { spawn } from 'node:child_process'
import { constants } from 'node:os'
import { bundled } from './plugin.mjs'

/** Runs one of the package's programs in this process's place. @param {string} program */
export function launch(program) {
  const child = spawn(bundled(program), process.argv.slice(2), { stdio: 'inherit' })
  process.on('SIGINT', () => {}) // the terminal sends it to the program too
  process.on('SIGTERM', () => child.kill())
  child.on('error', (error) => {
    console.error(`${program}: cannot start (${error.message}); if this package has no build for your system, build it from source`)
    process.exit(1)
  })
  child.on('exit', (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code))
}
