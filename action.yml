name: cufarm
description: Builds a CUDA project for each toolkit and GPU generation, and blocks the changes that break one.
branding: {icon: cpu, color: green}

inputs:
  toolkit:
    description: CUDA releases, as in 12.9,13.0. By default those of cufarm.toml, or else 12.9.
  sm:
    description: Targets, as in 75,90a,ampere.
  rdc:
    description: Relocatable device code, as in off,on.
  host-compiler:
    description: As in gcc-12.
  options:
    description: Further arguments of `cufarm check` or `cufarm submit`, one on each line, as in --arg=-DGPU=ON.
  path:
    description: The folder of the checkout.
    default: .
  base:
    description: The commit to gate against. By default, that which a pull request or a merge group goes into.
  patch:
    description: Whether to look for a patch when the gate fails.
    default: "true"
  part:
    description: Build one share of the matrix, as in 2/3.
  join:
    description: Build nothing, and judge the parts that other jobs have built.
    default: "false"
  server:
    description: A farm's address, to submit there.
  token:
    description: A `submit` token for that farm.
  tarball:
    description: The path of cufarm's tarball. By default, the release of this action's version is downloaded.
  name:
    description: Of the artifact. Each use of the action in one workflow needs its own, but for parts and their join.
    default: cufarm

outputs:
  result:
    description: pass, fail or error. A part that found nothing wrong is pending.
    value: ${{ steps.check.outputs.result }}
  reports:
    description: The folder with result.json, cufarm.sarif, junit.xml and any fix.patch.
    value: ${{ steps.set-up.outputs.reports }}

# Inputs reach the scripts only through variables, so that none is read as shell code.
runs:
  using: composite
  steps:
    - id: set-up
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/ci/set-up"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUTS: ${{ inputs.toolkit }} ${{ inputs.host-compiler }} ${{ inputs.options }}
        INPUT_JOIN: ${{ inputs.join }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_PART: ${{ inputs.part }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_TARBALL: ${{ inputs.tarball }}

    - id: toolkits
      if: steps.set-up.outputs.builds == 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.set-up.outputs.home }}/toolkits
        key: ${{ steps.set-up.outputs.toolkits-key }}
        restore-keys: ${{ steps.set-up.outputs.toolkits-key }}

    - if: steps.set-up.outputs.builds == 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.set-up.outputs.home }}/cache
        key: ${{ steps.set-up.outputs.compiles-key }}
        restore-keys: ${{ steps.set-up.outputs.compiles-key }}

    - if: inputs.join == 'true'
      uses: actions/download-artifact@v4
      with:
        pattern: ${{ inputs.name }}-part-*
        path: ${{ steps.set-up.outputs.parts }}

    - id: check
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/ci/check"'
      env:
        CUFARM_TOKEN: ${{ inputs.token }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_HOST_COMPILER: ${{ inputs.host-compiler }}
        INPUT_JOIN: ${{ inputs.join }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_PART: ${{ inputs.part }}
        INPUT_PATCH: ${{ inputs.patch }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_RDC: ${{ inputs.rdc }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_SM: ${{ inputs.sm }}
        INPUT_TOOLKIT: ${{ inputs.toolkit }}
        TOOLKITS_KEY: ${{ steps.set-up.outputs.toolkits-key }}

    - if: steps.set-up.outputs.builds == 'true' && steps.check.outputs.toolkits-key != steps.toolkits.outputs.cache-matched-key
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.set-up.outputs.home }}/toolkits
        key: ${{ steps.check.outputs.toolkits-key }}

    - if: steps.set-up.outputs.builds == 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.set-up.outputs.home }}/cache
        key: ${{ steps.set-up.outputs.compiles-key }}${{ github.run_id }}-${{ github.run_attempt }}

    - uses: actions/upload-artifact@v4
      with:
        name: ${{ steps.set-up.outputs.artifact }}
        path: ${{ steps.set-up.outputs.reports }}
        overwrite: true
        if-no-files-found: ignore

    - shell: bash
      run: exit "${STATUS:-3}"
      env:
        STATUS: ${{ steps.check.outputs.status }}
