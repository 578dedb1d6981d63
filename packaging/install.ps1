# Installs terret @VERSION@ on Windows, if the download has the sum that it had at the release.
#
#   $env:TERRET_INSTALL_DIR    where the program goes, instead of ~\.local\bin
#   $env:TERRET_DOWNLOAD_URL   a mirror of the release's files

# Under `Invoke-Expression` this runs in the user's own shell. The block keeps its variables out of there.
& {
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'
    $url = if ($env:TERRET_DOWNLOAD_URL) { $env:TERRET_DOWNLOAD_URL } else { '@URL@' }
    $url = "$url/terret-Windows-X64.tar.gz"
    $folder = if ($env:TERRET_INSTALL_DIR) { $env:TERRET_INSTALL_DIR } else { [IO.Path]::Combine($HOME, '.local', 'bin') }
    $folder = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($folder)
    $program = Join-Path $folder 'terret.exe'
    $scratch = Join-Path ([IO.Path]::GetTempPath()) ([IO.Path]::GetRandomFileName())
    $null = [IO.Directory]::CreateDirectory($scratch)
    Push-Location -LiteralPath $scratch
    try {
        Invoke-WebRequest -UseBasicParsing -Uri $url -OutFile 'archive'
        if ((Get-FileHash -Algorithm SHA256 -LiteralPath 'archive').Hash -ne '@Windows-X64@') {
            throw "$url has the wrong SHA-256 sum, so nothing was installed"
        }
        # Git's tar would take a drive letter for a host, so the names are relative.
        tar -xzf archive terret.exe
        if ($LASTEXITCODE -ne 0) { throw "cannot unpack $url" }
        $null = [IO.Directory]::CreateDirectory($folder)
        # Windows can rename a program that is running, as `terret mcp` may be, but not replace or delete it.
        if (Test-Path -LiteralPath $program) { [IO.File]::Move($program, "$program.$([Guid]::NewGuid()).old") }
        [IO.File]::Move((Join-Path $scratch 'terret.exe'), $program)
        foreach ($old in [IO.Directory]::GetFiles($folder, 'terret.exe.*.old')) {
            Remove-Item -LiteralPath $old -ErrorAction SilentlyContinue
        }
    } finally {
        Pop-Location
        Remove-Item -LiteralPath $scratch -Recurse -Force
    }
    "Installed terret @VERSION@ in $folder"
    if (($env:PATH -split [IO.Path]::PathSeparator) -notcontains $folder) { 'Add that folder to PATH.' }
}
