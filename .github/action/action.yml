name: Arbitraitor
description: Inspect, fetch, run or install a script through the gate, by its digest or a standing grant

inputs:
  gate-url:
    description: The HTTPS address of a release's tarball
    required: true
  gate-sha256:
    description: That tarball's SHA-256
    required: true
  command:
    description: inspect, fetch, run or install
    default: inspect
  source:
    description: The address or path of the script
    required: true
  sha256:
    description: The script's SHA-256. All but inspect need this or approval
  approval:
    description: The path of a standing grant
  output:
    description: The file that fetch or run writes. fetch needs it
  config:
    description: The path of the gate's configuration, which lists the keys of those who issue grants
  options:
    description: More of the command's flags, one word on each line
  arguments:
    description: The script's own arguments, one on each line

outputs:
  exit-code:
    description: The gate's exit code, which is also the step's
    value: ${{ steps.gate.outputs.exit-code }}
  receipt:
    description: The path of the signed receipt, if the gate wrote one
    value: ${{ steps.gate.outputs.receipt }}

runs:
  using: composite
  steps:
    # Inputs go through the environment: in `run`, they would become shell code.
    - id: gate
      shell: bash
      run: '"$GITHUB_ACTION_PATH/run"'
      env:
        INPUT_GATE_URL: ${{ inputs.gate-url }}
        INPUT_GATE_SHA256: ${{ inputs.gate-sha256 }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_APPROVAL: ${{ inputs.approval }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
