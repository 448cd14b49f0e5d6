//! AWS Signature Version 4, with the function's own role.

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use fairlead_base::clock;
use fairlead_outbound::Request;
use http::HeaderValue;

use crate::error::{SendError, SetupError};

pub(crate) struct Signer {
    service: String,
    region: String,
    credentials: Credentials,
}

impl Signer {
    /// Lambda sets these variables once, for longer than an instance lives.
    pub(crate) fn new(service: &str, region: Option<&str>) -> Result<Self, SetupError> {
        let variable = |name| {
            std::env::var(name).ok().filter(|value| !value.is_empty()).ok_or(SetupError::NoVariable(name))
        };
        let (id, secret) = (variable("AWS_ACCESS_KEY_ID")?, variable("AWS_SECRET_ACCESS_KEY")?);
        Ok(Self {
            service: service.into(),
            region: region.map_or_else(|| variable("AWS_REGION"), |region| Ok(region.into()))?,
            credentials: Credentials::new(
                id,
                secret,
                variable("AWS_SESSION_TOKEN").ok(),
                None,
                "environment",
            ),
        })
    }

    pub(crate) fn sign(&self, request: &mut Request) -> Result<(), SendError> {
        self.try_sign(request).ok_or(SendError::Signing)
    }

    fn try_sign(&self, request: &mut Request) -> Option<()> {
        let identity = self.credentials.clone().into();
        let params = SigningParams::builder().identity(&identity).region(&self.region).name(&self.service);
        let params = params.time(clock::now()).settings(self.settings()).build().ok()?.into();
        let headers =
            request.headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let body = SignableBody::Bytes(&request.body);
        let signable =
            SignableRequest::new(request.method.as_str(), request.url.as_str(), headers, body).ok()?;
        // The signer traces the whole request, which no log may hold at any level.
        let signed = tracing::subscriber::with_default(tracing::subscriber::NoSubscriber::new(), || {
            sign(signable, &params)
        });
        for header in signed.ok()?.into_parts().0.into_parts().0 {
            let mut value = HeaderValue::from_str(header.value()).ok()?;
            value.set_sensitive(true);
            request.headers.insert(header.name(), value);
        }
        Some(())
    }

    /// A few services sign differently from the rest.
    fn settings(&self) -> SigningSettings {
        let mut settings = SigningSettings::default();
        match self.service.as_str() {
            "s3" => {
                settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
                settings.percent_encoding_mode = PercentEncodingMode::Single;
                settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
            }
            "aoss" => settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256,
            _ => {}
        }
        settings
    }
}
